//! The page of `plan`.

use cotangent::Plant;
use cotangent_control::Plan;
use cotangent_report::{Axis, Figure, Page, Pen};

use super::axes::{conjugate_pairs, state_axes};
use crate::text::{number, seconds};

/// A plan, and what was asked and found.
pub struct Motion<'a> {
    pub plan: &'a Plan,
    pub plant: &'a Plant,
    /// `[low, high]` for each actuator.
    pub bounds: &'a [[f64; 2]],
    /// The distance from the plan's end to the goal.
    pub miss: f64,
    pub warnings: &'a [String],
    /// The true system's name, its state at each knot under feedback, and its final distance.
    pub simulated: Option<(&'a str, &'a [Vec<f64>], f64)>,
}

pub fn page(motion: &Motion) -> Page {
    let Motion { plan, plant, bounds, miss, warnings, simulated } = motion;
    let time = |knot: usize| knot as f64 * plant.period;
    let truth = simulated.as_ref().map_or(&[][..], |(_, states, _)| states);
    let last = plan.steps().max(truth.len().saturating_sub(1));

    let mut page = Page::new("Planned motion");
    page.finding(&format!(
        "The plan takes {} ({} steps), and on the model it ends {} from the goal.",
        seconds(time(plan.steps())),
        plan.steps(),
        number(*miss),
    ));
    match simulated {
        Some((name, _, distance)) => page.finding(&format!(
            "With its feedback, the true {name} is {} from the goal after {}.",
            number(*distance),
            seconds(time(last)),
        )),
        None => page.text("It has not been run on a true system."),
    };
    for warning in *warnings {
        page.warning(&format!("Warning: {warning}."));
    }

    let (system, axes) = (&plant.system, state_axes(&plant.system));
    let names: Vec<_> = system.state_names().collect();
    let figure = |name: &str, y: Axis| Figure::new(name, Axis::linear("time", "s"), y);
    let level = |value: f64| [[0.0, value], [time(last), value]];
    let true_label = if truth.is_empty() { "" } else { "true system" };
    page.section("State").figures(axes.iter().enumerate().map(|(entry, axis)| {
        figure(names[entry], axis.clone())
            .line(
                true_label,
                Pen::Truth,
                truth.iter().enumerate().map(|(k, x)| [time(k), x[entry]]),
            )
            .line("plan", Pen::Model, (0..=plan.steps()).map(|k| [time(k), plan.state(k)[entry]]))
            .line("goal", Pen::Guide, level(plan.goal()[entry]))
    }));

    let applied: Vec<_> = truth.iter().enumerate().map(|(k, x)| plan.actuation(k, x)).collect();
    let held = |knot: usize, value: f64| [[time(knot), value], [time(knot + 1), value]];
    let inputs = system.actuation().iter().zip(*bounds).enumerate();
    page.section("Actuation").figures(inputs.map(|(port, (name, [low, high]))| {
        let applied = applied.iter().take(last).enumerate().flat_map(|(k, u)| held(k, u[port]));
        figure(name, Axis::linear(name, "units of plan.csv"))
            .line(true_label, Pen::Truth, applied)
            .line("plan", Pen::Model, (0..plan.steps()).flat_map(|k| held(k, plan.ports(k)[port])))
            .line("bounds", Pen::Guide, level(*low))
            .line("bounds", Pen::Guide, level(*high))
    }));

    let pairs = system.blocks().flat_map(conjugate_pairs);
    page.section("Phase portraits").text("Each motion starts at the dot.");
    page.figures(pairs.map(|(q, v)| {
        let point = |state: &[f64]| [state[q], state[v]];
        Figure::new(format!("{} against {}", names[v], names[q]), axes[q].clone(), axes[v].clone())
            .line(true_label, Pen::Truth, truth.iter().map(|state| point(state)))
            .line("plan", Pen::Model, (0..=plan.steps()).map(|knot| point(plan.state(knot))))
            .line("", Pen::Model, [point(plan.state(0))])
    }));
    page
}
