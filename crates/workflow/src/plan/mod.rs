//! Planning a motion on a trained model.

mod planned;
mod request;
mod rows;
mod truth;

use std::path::Path;

use cotangent::{Dynamics, Excursion, Plant, Ranges};
use cotangent_control::{ControlError, ControlModel, Plan, plan};
use cotangent_dataset::simulate::Simulator;
use cotangent_train::Backend;

pub use self::planned::{Planned, Simulated};
pub use self::request::Request;
pub use self::truth::TrueSystem;
use crate::context::Context;
use crate::error::Error;
use crate::learner::Trainable;
use crate::text::number;
use crate::trained::Trained;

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
    /// Plans a motion, with the feedback that tracks it.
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
        let config = request.config(&plant.system, ranges.as_ref())?;
        let plan = plan(&mut model, &request.from, &request.to, &config)?;

        let mut warnings = ranges.map_or(Vec::new(), |ranges| excursions(&ranges, plant, &plan));
        if !plan.holds_goal() {
            warnings.push(
                "the model passes through the goal, but feedback cannot hold it there".into(),
            );
        }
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
            plan,
            warnings,
            plant: plant.clone(),
            whole: self.whole_plant(),
            bounds: config.bounds,
            guard: self.guard(context),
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

    /// The plant whose state goes on with the model's hidden entries.
    fn whole_plant(&self) -> Plant {
        let Plant { system, period } = self.model.plant().clone();
        Plant { system: system.with_hidden(self.model.hidden()), period }
    }
}

/// A warning for each quantity in which a plan asks the model to extrapolate.
fn excursions(ranges: &Ranges, plant: &Plant, plan: &Plan) -> Vec<String> {
    let states: Vec<_> = (0..=plan.steps()).flat_map(|knot| plan.state(knot)).copied().collect();
    let ports: Vec<_> = (0..=plan.steps()).flat_map(|knot| plan.ports(knot)).copied().collect();
    let warning = |Excursion { quantity, sample, value, range: [low, high], .. }| {
        let [value, time, low, high] = [value, rows::time(sample, plant), low, high].map(number);
        format!(
            "the plan leaves the range of the training data: {quantity} is {value} at {time} s, \
             outside {low} to {high}"
        )
    };
    ranges.excursions(plant, &states, &ports).into_iter().map(warning).collect()
}
