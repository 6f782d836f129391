//! The terms of a model's Fourier series, from which a fit chooses.

use burn::prelude::*;

use crate::model::Functions;
use crate::{Kind, Part, Smm, SmmConfig, Term};

impl Smm {
    /// For each weight, in the order in which burn visits them, the part and the term if it belongs
    /// to a Fourier series whose terms the settings leave open.
    #[doc(hidden)]
    pub fn open_terms(&self) -> Vec<Option<(&'static str, Term)>> {
        self.terms_of(|part| part.terms.is_none())
    }

    /// The same for every Fourier series but the residuals.
    #[doc(hidden)]
    pub fn terms(&self) -> Vec<Option<(&'static str, Term)>> {
        self.terms_of(|_| true)
    }

    fn terms_of(&self, wanted: impl Fn(&Part) -> bool) -> Vec<Option<(&'static str, Term)>> {
        let mut terms = vec![None; self.analytic.num_params()];
        let Functions { mass, potential, input, force } = &self.learned;
        let parts = self.setup.config.parts().into_iter().zip(self.setup.signatures());
        for (((key, part), signature), function) in parts.zip([mass, potential, input, force]) {
            if part.kind == Kind::Fourier && wanted(part) {
                let periodic = &self.setup.coordinates.periodic;
                let all = signature.terms(part.terms.as_ref(), part.degree, periodic);
                terms.extend(all.into_iter().flatten().map(|term| Some((key, term))));
            } else {
                terms.resize(terms.len() + function.num_params(), None);
            }
        }
        terms.resize(self.num_params(), None);
        terms
    }

    /// The settings of the model that has, of the [`open_terms`](Self::open_terms), only those
    /// marked in `kept`. Its weights are this model's without the others.
    #[doc(hidden)]
    pub fn keeping(&self, kept: &[bool]) -> SmmConfig {
        let terms = self.open_terms();
        let mut config = self.setup.config.clone();
        let keys = config.parts().map(|(key, _)| key);
        for (key, part) in keys.into_iter().zip(config.parts_mut()) {
            if part.kind == Kind::Fourier && part.terms.is_none() {
                let chosen = terms.iter().zip(kept).filter(|pair| *pair.1).flat_map(|pair| pair.0);
                part.terms = Some(chosen.filter(|t| t.0 == key).map(|t| t.1.clone()).collect());
            }
        }
        config
    }
}
