//! How well rollouts keep the learned energy and the state's constraints.

use std::ops::Range;

use cotangent::state::{BlockKind, System};
use cotangent_report::{Axis, Figure, Page, Pen};

use super::rollouts::{Rollout, Rollouts};
use crate::learner::Trainable;
use crate::score::energies;

pub fn add(page: &mut Page, model: &impl Trainable, rollouts: &Rollouts, residual: Option<f64>) {
    let (plant, kind) = (model.plant(), model.kind());
    let timed = |values: Vec<f64>| {
        values.into_iter().zip(0..).map(|(value, step)| [f64::from(step) * plant.period, value])
    };
    page.heading("Energy and constraint drift");

    let energy = |(name, rollout): (&str, &Rollout)| {
        let logged = energies(model, &rollout.logged.concat())?;
        let change = |values: Vec<f64>| values.iter().map(|value| value - logged[0]).collect();
        let (x, y) = (Axis::linear("time", "s"), Axis::linear("change", "model's units"));
        let figure = Figure::new(format!("Learned energy: {name} rollout"), x, y)
            .line("along the log", Pen::Truth, timed(change(logged.clone())))
            .line(kind, Pen::Model, timed(change(energies(model, &rollout.predicted.concat())?)));
        Some(figure)
    };
    match rollouts.picks().into_iter().map(energy).collect::<Option<Vec<_>>>() {
        Some(figures) => page
            .text(
                "The model's own energy function, on its predictions and on the logged states. \
                 The lines should agree, and without friction and inputs both should be flat.",
            )
            .figures(figures),
        None => page.text("This model has no energy function."),
    };

    let constraints = constraints(&plant.system);
    if constraints.is_empty() {
        page.text("The state has no quaternion or direction whose length could drift.");
    } else {
        page.text("The largest violation over all rollouts. Rounding alone gives about 1e-7.");
        page.figures(constraints.iter().map(|Constraint { caption, unit, parts }| {
            let largest = |step: usize| {
                let states = rollouts.ranked.iter().map(|rollout| &rollout.predicted[step]);
                let all = states.flat_map(|state| parts.iter().map(|part| part.violation(state)));
                // `min` turns a NaN into infinity.
                all.map(|violation| violation.min(f64::INFINITY)).fold(0.0, f64::max)
            };
            let values = (0..rollouts.ranked[0].predicted.len()).map(largest).collect();
            Figure::new(*caption, Axis::linear("time", "s"), Axis::log("violation", unit)).line(
                kind,
                Pen::Model,
                timed(values).skip(1),
            )
        }));
    }
    if let Some(residual) = residual {
        page.text(&format!("The symplectic residual of the model's map is {residual:.1e}."));
    }
}

/// Constraints of one kind, drawn as one figure.
struct Constraint {
    caption: &'static str,
    unit: &'static str,
    parts: Vec<Part>,
}

enum Part {
    UnitLength(Range<usize>),
    Tangent(Range<usize>, Range<usize>),
}

impl Part {
    fn violation(&self, state: &[f64]) -> f64 {
        let dot = |a: &Range<usize>, b: &Range<usize>| -> f64 {
            a.clone().zip(b.clone()).map(|(a, b)| state[a] * state[b]).sum()
        };
        match self {
            Self::UnitLength(entries) => (dot(entries, entries).sqrt() - 1.0).abs(),
            Self::Tangent(direction, rate) => dot(direction, rate).abs(),
        }
    }
}

fn constraints(system: &System) -> Vec<Constraint> {
    let [mut quaternions, mut directions, mut rates] = [
        ("Drift of the quaternion's length", "no unit"),
        ("Drift of the directions' lengths", "no unit"),
        ("Rate along the direction", "1/s"),
    ]
    .map(|(caption, unit)| Constraint { caption, unit, parts: Vec::new() });
    for placed in system.blocks() {
        let position = placed.position;
        match placed.block.kind {
            BlockKind::Body(_) => {
                quaternions.parts.push(Part::UnitLength(position.start + 3..position.end));
            }
            BlockKind::Sphere => {
                if placed.block.momentum {
                    (rates.caption, rates.unit) = ("Momentum along the direction", "log units");
                }
                directions.parts.push(Part::UnitLength(position.clone()));
                rates.parts.push(Part::Tangent(position, placed.velocity));
            }
            BlockKind::Revolute | BlockKind::Prismatic | BlockKind::Output => {}
        }
    }
    [quaternions, directions, rates].into_iter().filter(|kind| !kind.parts.is_empty()).collect()
}
