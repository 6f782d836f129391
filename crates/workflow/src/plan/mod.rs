//! Planning a motion on a trained model.

mod planned;
mod request;
mod rows;
mod sensing;
mod truth;

use std::path::Path;

use cotangent::{Dynamics, Excursion, Plant, Ranges};
use cotangent_control::{
    ControlError, ControlModel, Distances, MpcConfig, Plan, plan_along, plan_near_data, tune,
};
use cotangent_dataset::find_logs;
use cotangent_dataset::simulate::Simulator;
use cotangent_export::Exporter;
use cotangent_train::Backend;

pub use self::planned::{Planned, Simulated};
pub use self::request::{Request, named_state, place_of};
pub use self::truth::TrueSystem;
use crate::context::Context;
use crate::data::announced;
use crate::error::Error;
use crate::learner::Trainable;
use crate::text::number;
use crate::trained::Trained;

/// A plan holds if it does so in this share of the stress test's runs.
const HOLDING_SHARE: f64 = 0.9;
/// A plan that is this many times as far from the training data as that is itself gets a warning.
const FAR: f64 = 3.0;

/// A model ready for control. Its steps come one at a time, so the fused path takes them on the CPU.
///
/// # Errors
/// If the model's step cannot be compiled.
pub fn control_model<M: Dynamics + 'static>(
    model: &M,
    backend: &Backend,
) -> Result<ControlModel, ControlError> {
    if backend.is_fused() {
        ControlModel::new(model)
    } else {
        ControlModel::eager(model, backend.device())
    }
}

impl<M: Trainable> Trained<M> {
    /// Plans a motion, designs the controller that follows it, and stress-tests that.
    ///
    /// # Errors
    /// If the request does not suit the model, or no motion that reaches the goal is found.
    pub fn plan(&self, request: &Request, context: &Context) -> Result<Planned, Error> {
        let (plant, ranges) = (self.model.plant(), self.ranges()?);
        if !(0.0..=600.0).contains(&request.hold) {
            return Err(Error::input(format!("--hold {} is not from 0 to 600 s", request.hold)));
        }
        let simulator = request.simulate.as_deref().map(Simulator::named).transpose()?;
        let truth = simulator.map(|simulator| TrueSystem::new(simulator, plant)).transpose()?;
        let mut model = control_model(&self.model, context.backend())?;
        let (config, scales) = request.config(&plant.system, ranges.as_ref())?;
        let reference = request.track.as_deref().map(|path| self.reference(path)).transpose()?;
        let interval = if self.record.is_ok() { self.interval()? } else { None };
        let distances = |states: &[f64], ports: &[f64]| {
            let found = interval.and_then(|interval| interval.distances(plant, states, ports));
            found.unwrap_or_else(|| vec![0.0; states.len() / plant.system.state_width()])
        };
        let plan = match &reference {
            Some(reference) => plan_along(&mut model, reference, &config)?,
            None => {
                plan_near_data(&mut model, &request.from, &request.to, &config, Some(&distances))?
            }
        };
        // The stress test takes too many steps for an eager backend.
        let fused = if context.backend().is_fused() {
            &mut model
        } else {
            &mut ControlModel::new(&self.model)?
        };
        let sensing = self.sensing(fused)?;
        let (controller, stress) = tune(fused, &plan, &sensing, &scales)?;
        let plan = controller.plan().clone();

        let extents = ranges.as_ref().map(|own| [&own.state[..], &own.ports].concat());
        let mut warnings = ranges.map_or(Vec::new(), |ranges| excursions(&ranges, plant, &plan));
        warnings.extend(strays(&plan, plant, &distances).filter(|_| warnings.is_empty()));
        let holds = stress.share >= HOLDING_SHARE;
        if !holds && !plan.holds_goal() {
            warnings.push(
                "the model passes through the goal, but feedback cannot hold it there".into(),
            );
        } else if !holds {
            warnings.push(format!(
                "the controller holds the goal in only {:.0} % of the stress test's runs; a longer \
                 duration, wider bounds or a better model may help",
                100.0 * stress.share
            ));
        }
        if !plant.system.contact().is_empty() {
            warnings.push(
                "the plan and its stress test hold the contact forces fixed, which no floor does"
                    .into(),
            );
        }
        let code = Exporter::new(&self.model, &extents.unwrap_or_default())
            .and_then(|exporter| exporter.controller(&controller))
            .inspect_err(|cause| warnings.push(format!("there is no controller.c: {cause}")));
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));

        let distance = |state: &[f64]| plan.distance(state);
        let follow = |truth: TrueSystem| {
            let steps = plan.steps() + (request.hold / plant.period).round() as usize;
            let (states, seconds) =
                (truth.follow(&plan, &mut model, steps)?, rows::time(steps, plant));
            let (system, distance) = (truth.name().into(), distance(&states[steps]));
            Ok::<_, Error>(Simulated { system, seconds, states, distance })
        };
        Ok(Planned {
            simulated: truth.map(follow).transpose()?,
            miss: distance(plan.state(plan.steps())),
            duration: rows::time(plan.steps(), plant),
            tracking_error: reference.map(|reference| tracking_error(&plan, plant, &reference)),
            code: code.ok(),
            plan,
            controller,
            stress,
            holds,
            warnings,
            plant: plant.clone(),
            whole: self.whole_plant(),
            bounds: config.bounds,
            guard: self.guard(context).reading("the reference", request.track.clone()),
        })
    }

    /// Plans a motion and [saves](Planned::save) it. The directory is checked first.
    ///
    /// # Errors
    /// As those two.
    pub fn plan_in(
        &self,
        directory: &Path,
        request: &Request,
        context: &Context,
    ) -> Result<Planned, Error> {
        planned::claims(directory, &self.whole_plant(), &self.guard(context))?;
        let planned = self.plan(request, context)?;
        planned.save(directory)?;
        Ok(planned)
    }

    /// Settings for MPC, with the cost that a plan would have. `bounds` and `weights` are those of a
    /// [`Request`], and may be empty.
    ///
    /// # Errors
    /// If a weight names no column, or there are no bounds and the model records no ranges.
    pub fn mpc_config(
        &self,
        bounds: Vec<[f64; 2]>,
        weights: Vec<(String, f64)>,
    ) -> Result<MpcConfig, Error> {
        let request = Request { bounds, weights, ..Request::new([], []) };
        let (config, _) = request.costs(&self.model.plant().system, self.ranges()?.as_ref())?;
        Ok(MpcConfig::new(config.cost, config.bounds))
    }

    /// The state at each model step of the motion in a file.
    fn reference(&self, path: &Path) -> Result<Vec<Vec<f64>>, Error> {
        let logs = find_logs(&[path.display().to_string()], Path::new(""))?;
        let dataset = announced(self.record()?.reader.for_reference().read(&logs)?);
        let [run] = &dataset.runs[..] else {
            let (path, count) = (path.display(), dataset.runs.len());
            return Err(Error::input(format!("--track {path} has {count} unbroken runs, not one")));
        };
        Ok((0..run.len()).map(|row| run.state(row).to_vec()).collect())
    }

    /// The plant whose state goes on with the model's hidden entries.
    fn whole_plant(&self) -> Plant {
        let Plant { system, period } = self.model.plant().clone();
        Plant { system: system.with_hidden(self.model.hidden()), period }
    }
}

/// A warning for each quantity in which a plan asks the model to extrapolate.
fn excursions(ranges: &Ranges, plant: &Plant, plan: &Plan) -> Vec<String> {
    let (states, ports) = table(plan);
    let warning = |Excursion { quantity, sample, value, range: [low, high], .. }| {
        let [value, time, low, high] = [value, rows::time(sample, plant), low, high].map(number);
        format!(
            "the plan leaves the range of the training data: {quantity} is {value} at {time} s, \
             outside {low} to {high}"
        )
    };
    ranges.excursions(plant, &states, &ports).into_iter().map(warning).collect()
}

/// The root mean square by which a plan's positions miss a reference.
fn tracking_error(plan: &Plan, plant: &Plant, reference: &[Vec<f64>]) -> f64 {
    let entries: Vec<_> = plant.system.blocks().flat_map(|placed| placed.position).collect();
    let squares = reference.iter().enumerate().flat_map(|(knot, wanted)| {
        entries.iter().map(move |&entry| (plan.state(knot)[entry] - wanted[entry]).powi(2))
    });
    (squares.sum::<f64>() / (reference.len() * entries.len().max(1)) as f64).sqrt()
}

/// A warning if a plan is far from the training data with all columns judged together.
fn strays(plan: &Plan, plant: &Plant, distances: &Distances) -> Option<String> {
    let (states, ports) = table(plan);
    let all = distances(&states, &ports).into_iter().enumerate();
    let (knot, most) = all.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|most| most.1 > FAR)?;
    Some(format!(
        "at {} s the plan combines values as the training data does not, {most:.1} times as far \
         out as is usual there",
        number(rows::time(knot, plant))
    ))
}

/// The states and the ports of all knots.
fn table(plan: &Plan) -> (Vec<f64>, Vec<f64>) {
    let knots = || 0..=plan.steps();
    let states = knots().flat_map(|knot| plan.state(knot)).copied().collect();
    (states, knots().flat_map(|knot| plan.ports(knot)).copied().collect())
}
