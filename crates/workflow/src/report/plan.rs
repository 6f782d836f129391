//! The page of `plan`.

use cotangent::Plant;
use cotangent_control::{Plan, Stress};
use cotangent_report::{Axis, Figure, Page, Pen};

use super::axes::{conjugate_pairs, state_axes};
use crate::text::{number, seconds};

/// The runs of the stress test that are drawn.
const DRAWN_RUNS: usize = 12;

/// A plan, and what was asked and found.
pub struct Motion<'a> {
    pub plan: &'a Plan,
    pub plant: &'a Plant,
    /// `[low, high]` for each actuator.
    pub bounds: &'a [[f64; 2]],
    /// The distance from the plan's end to the goal.
    pub miss: f64,
    pub warnings: &'a [String],
    pub stress: &'a Stress,
    /// The true system's name, its state at each knot under feedback, and its final distance.
    pub simulated: Option<(&'a str, &'a [Vec<f64>], f64)>,
}

pub fn page(motion: &Motion) -> Page {
    let Motion { plan, plant, bounds, miss, warnings, stress, simulated } = motion;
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
    page.finding(&stress_summary(stress));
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

    page.section("Stress test").text("Each grey line is the closed loop around another plant.");
    page.figures(axes.iter().enumerate().map(|(entry, axis)| {
        // A run that has failed would hide all others.
        let planned = || (0..=plan.steps()).map(|k| [time(k), plan.state(k)[entry]]);
        let reach = planned().map(|[_, x]| (x - plan.goal()[entry]).abs()).fold(0.1, f64::max);
        let is_near = |[_, x]: &[f64; 2]| (x - plan.goal()[entry]).abs() < 4.0 * reach;
        let drawn = |figure: Figure, run: &Vec<Vec<f64>>| {
            let points = run.iter().enumerate().map(|(k, x)| [time(k), x[entry]]);
            figure.line("", Pen::Truth, points.take_while(is_near).step_by(run.len().div_ceil(200)))
        };
        let runs = stress.runs.iter().take(DRAWN_RUNS);
        runs.fold(figure(names[entry], axis.clone()), drawn).line("plan", Pen::Model, planned())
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

/// The result of a stress test in a sentence or two.
pub fn stress_summary(stress: &Stress) -> String {
    let (count, [least, most]) = (stress.runs.len(), stress.gain_margins);
    format!(
        "The controller holds the goal in {:.0} of {count} stress runs. It bears {:.0} ms more \
         delay, and actuators {least:.2} to {most:.2} times as strong.",
        stress.share * count as f64,
        1e3 * stress.delay_margin,
    )
}
