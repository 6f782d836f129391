use cotangent_core::state::BlockKind;
use cotangent_core::{Architecture, Init, ModelError, Normalisation, Plant, Recipe, Transitions};
use serde::{Deserialize, Serialize};

use crate::canonical::Canonical;
use crate::family::Flow;
use crate::layers::{ActivationLayer, GradientLayer, PolynomialLayer, ShearLayer, ShiftLayer};
use crate::{Family, RidgeNetConfig, SplineConfig, SympNet, SympNetModel};

/// Settings of a [`SympNet`] and of the [`SympNetModel`] around it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SympNetConfig {
    /// Default: GR.
    pub layer: Family,
    /// Layers, or LA's linear modules. Default 6, and for P 8 for each degree of freedom. More fit
    /// finer detail and train more slowly.
    pub layers: Option<usize>,
    /// Ridges in each GR, GRB or G layer. Default 24. More fit finer detail and overfit sooner.
    pub width: usize,
    /// Shears in each of LA's linear modules. Default 2. More reach a wider set of linear maps.
    pub shears: usize,
    /// The degree of P's polynomials. Default 4. More fit finer detail and extrapolate worse.
    pub degree: usize,
    /// The time for which each layer flows. Default: the change of the state in one step over its
    /// spread, which keeps the weights near 1. More makes the first training steps coarser.
    pub flow_time: Option<f64>,
    /// B-splines on each GRB ridge. Default 9. More cover a wider range.
    pub knots: usize,
    /// The distance between their centres. Default 0.75. More gives a smoother, wider spline.
    pub knot_spacing: f64,
    /// The weight of the splines' mean square in the loss. Default 0.01. More extrapolates better.
    pub spline_penalty: f64,
}

cotangent_core::builders!(new SympNetConfig {
    with_layer(layer: Family),
    with_layers(layers: Option<usize>),
    with_width(width: usize),
    with_shears(shears: usize),
    with_degree(degree: usize),
    with_flow_time(flow_time: Option<f64>),
    with_knots(knots: usize),
    with_knot_spacing(knot_spacing: f64),
    with_spline_penalty(spline_penalty: f64),
});

impl Default for SympNetConfig {
    fn default() -> Self {
        Self {
            layer: Family::Gr,
            layers: None,
            width: 24,
            shears: 2,
            degree: 4,
            flow_time: None,
            knots: 9,
            knot_spacing: 0.75,
            spline_penalty: 0.01,
        }
    }
}

impl SympNetConfig {
    /// A network close to the identity on a phase space of `half_dim` degrees of freedom.
    pub fn network(&self, half_dim: usize, init: &mut Init) -> Result<SympNet, ModelError> {
        let layers = self.layers.unwrap_or(match self.layer {
            Family::P => (8 * half_dim).min(1000),
            _ => 6,
        });
        self.check(half_dim, layers)?;
        let mut flows = Vec::new();
        match self.layer {
            Family::Gr | Family::Grb => {
                let grid = SplineConfig { knots: self.knots, spacing: self.knot_spacing };
                let spline = (self.layer == Family::Grb).then_some(grid);
                let config = RidgeNetConfig { half_dim, layers, ridges: self.width, spline };
                flows.push(Flow::Ridges(config.init(init)));
            }
            Family::G => flows.extend((0..layers).map(|index| {
                Flow::Gradient(GradientLayer::new(half_dim, self.width, index % 2 == 1, init))
            })),
            Family::La => {
                for index in 0..layers {
                    if index > 0 {
                        let layer = ActivationLayer::new(half_dim, index % 2 == 0, init);
                        flows.push(Flow::Activation(layer));
                    }
                    let shear = |k| Flow::Shear(ShearLayer::new(half_dim, k % 2 == 1, init));
                    flows.extend((0..self.shears).map(shear));
                    flows.push(Flow::Shift(ShiftLayer::new(half_dim, init)));
                }
            }
            Family::P => flows.extend(
                (0..layers)
                    .map(|_| Flow::Polynomial(PolynomialLayer::new(half_dim, self.degree, init))),
            ),
        }
        Ok(SympNet { flows })
    }

    fn check(&self, half_dim: usize, layers: usize) -> Result<(), ModelError> {
        ModelError::check(half_dim > 0, "kind", "needs at least one degree of freedom")?;
        for (key, value, least, most) in [
            ("shears", self.shears, 2, 20),
            ("degree", self.degree, 2, 12),
            ("knots", self.knots, 1, 100),
        ] {
            let cause = format!("{value} is not {least} to {most}");
            ModelError::check((least..=most).contains(&value), key, cause)?;
        }
        for (key, value) in
            [("flow_time", self.flow_time.unwrap_or(1.0)), ("knot_spacing", self.knot_spacing)]
        {
            let positive = value > 0.0 && value.is_finite();
            ModelError::check(positive, key, format!("{value} is not a positive number"))?;
        }
        ModelError::check_weight("spline_penalty", self.spline_penalty)?;
        ModelError::check(self.width > 0, "width", "must be at least 1")?;
        ModelError::check_size(layers, self.width.max(half_dim), half_dim + self.knots)
    }
}

impl Architecture for SympNetConfig {
    type Model = SympNetModel;

    fn recipe(&self) -> Recipe {
        Recipe::PreciseDescent
    }

    fn normalisation(&self, plant: &Plant, data: &Transitions) -> Normalisation {
        Canonical::normalisation(plant, data)
    }

    fn init(
        &self,
        plant: &Plant,
        normalisation: &Normalisation,
        init: &mut Init,
    ) -> Result<SympNetModel, ModelError> {
        crate::PhasePoint::check_system(&plant.system)?;
        ModelError::check(
            plant.system.port_width() == 0,
            "kind",
            "\"sympnet\" models a system without ports; \"calisym\" and \"hnn\" take them",
        )?;
        let flat = |kind| matches!(kind, BlockKind::Revolute | BlockKind::Prismatic);
        ModelError::check(
            plant.system.blocks().all(|placed| flat(placed.block.kind)),
            "kind",
            "\"sympnet\" takes revolute and prismatic blocks only, since its layers leave a curved \
             manifold; use \"hnn\" for spheres and \"calisym\" for bodies",
        )?;
        let canonical = Canonical::new(plant, normalisation)?;
        let net = self.network(plant.system.state_width() / 2, init)?;
        let flow_time = self.flow_time.unwrap_or(canonical.typical_change());
        Ok(SympNetModel::new(net, canonical, flow_time, self.spline_penalty, init))
    }
}
