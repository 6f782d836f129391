use cotangent_core::{
    Architecture, Chart, Correction, Init, ModelError, Normalisation, Plant, Symmetry, Transitions,
};
use cotangent_sympnet::{RidgeNetConfig, SplineConfig};
use serde::{Deserialize, Serialize};

use crate::CaLiSym;
use crate::model::Section;
use crate::plain::PlainSection;
use crate::reduced::ReducedSection;

/// What is placed on the section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lift {
    /// Features that respect the symmetry; kinematics advances the positions.
    Reduced,
    /// The paper's: the state and the ports themselves.
    Plain,
}

/// The ridge functions of the SympNet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    /// A linear term and a `tanh`.
    Gr,
    /// Those and a cubic B-spline, which fits finer detail and extrapolates less well.
    Grb,
}

/// Settings of [`CaLiSym`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CaLiSymConfig {
    /// Default: reduced.
    pub lift: Lift,
    /// What the reduced lift assumes of rigid bodies. Default: translation and heading.
    pub symmetry: Symmetry,
    /// How the reduced lift corrects the kinematic update of the positions. Default: learned.
    pub position_correction: Correction,
    /// Default: GR.
    pub layer: Layer,
    /// SympNet layers. Default 6. More fit finer detail and train more slowly.
    pub layers: usize,
    /// Ridges in each layer. Default: 1.5 for each lifted degree of freedom, and at least 24.
    pub width: Option<usize>,
    /// The time for which each layer flows. Default 0.1. More makes deep layers matter sooner.
    pub flow_time: f64,
    /// B-splines on each GRB ridge. Default 9. More cover a wider range.
    pub knots: usize,
    /// The distance between their centres. Default 0.75. More gives a smoother, wider spline.
    pub knot_spacing: f64,
    /// The weight of the splines' mean square in the loss. Default 0.01. More extrapolates better.
    pub spline_penalty: f64,
    /// The weight of the section loss, the mean square of the fibres after a step. Default 0.01.
    /// More keeps the lifted map nearer the section, at a cost in fit.
    pub section_weight: f64,
}

cotangent_core::builders!(new CaLiSymConfig {
    with_lift(lift: Lift),
    with_symmetry(symmetry: Symmetry),
    with_position_correction(position_correction: Correction),
    with_layer(layer: Layer),
    with_layers(layers: usize),
    with_width(width: Option<usize>),
    with_flow_time(flow_time: f64),
    with_knots(knots: usize),
    with_knot_spacing(knot_spacing: f64),
    with_spline_penalty(spline_penalty: f64),
    with_section_weight(section_weight: f64),
});

impl Default for CaLiSymConfig {
    fn default() -> Self {
        Self {
            lift: Lift::Reduced,
            symmetry: Symmetry::default(),
            position_correction: Correction::default(),
            layer: Layer::Gr,
            layers: 6,
            width: None,
            flow_time: 0.1,
            knots: 9,
            knot_spacing: 0.75,
            spline_penalty: 0.01,
            section_weight: 0.01,
        }
    }
}

impl CaLiSymConfig {
    fn chart(&self, plant: &Plant) -> Chart {
        Chart::new(plant, self.symmetry, self.position_correction)
    }

    fn check(&self) -> Result<(), ModelError> {
        for (key, value) in [("flow_time", self.flow_time), ("knot_spacing", self.knot_spacing)] {
            let positive = value > 0.0 && value.is_finite();
            ModelError::check(positive, key, format!("{value} is not a positive number"))?;
        }
        let knots = self.knots;
        ModelError::check((1..=100).contains(&knots), "knots", format!("{knots} is not 1 to 100"))?;
        ModelError::check_weight("spline_penalty", self.spline_penalty)?;
        ModelError::check_weight("section_weight", self.section_weight)
    }
}

impl Architecture for CaLiSymConfig {
    type Model = CaLiSym;

    fn features(&self) -> (Symmetry, Correction) {
        (self.symmetry, self.position_correction)
    }

    fn normalisation(&self, plant: &Plant, data: &Transitions) -> Normalisation {
        match self.lift {
            Lift::Reduced => self.chart(plant).normalisation(data),
            Lift::Plain => PlainSection::normalisation(plant, data),
        }
    }

    fn init(
        &self,
        plant: &Plant,
        normalisation: &Normalisation,
        init: &mut Init,
    ) -> Result<CaLiSym, ModelError> {
        self.check()?;
        let section = match self.lift {
            Lift::Reduced => {
                Section::Reduced(ReducedSection::new(self.chart(plant).scaled(normalisation)?))
            }
            Lift::Plain => Section::Plain(PlainSection::new(plant, normalisation)?),
        };
        let half_dim = section.half_dim();
        let ridges = self.width.unwrap_or((half_dim * 3 / 2).max(24));
        ModelError::check_size(self.layers, ridges.max(half_dim), half_dim + self.knots)?;
        ModelError::check(ridges > 0, "width", "must be at least 1")?;
        let grid = SplineConfig { knots: self.knots, spacing: self.knot_spacing };
        let spline = (self.layer == Layer::Grb).then_some(grid);
        let net = RidgeNetConfig { half_dim, layers: self.layers, ridges, spline }.init(init);
        Ok(CaLiSym::new(net, section, self.clone()))
    }
}
