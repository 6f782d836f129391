//! The stress test: a controller against many plants that are not quite its model.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::controller::Memory;
use crate::{ControlError, ControlModel, Controller, Cost, Plan, Sensing};

/// The plants in the test that is reported, in a trial of weights, and in the search for a margin.
const RUNS: usize = 64;
const TRIAL_RUNS: usize = 16;
const MARGIN_RUNS: usize = 16;
/// A run goes on for this time after the plan, and must be at the goal throughout the last part.
const HOLD: (f64, f64) = (3.0, 1.0);
/// Bounds on the relative error of a plant's inertias and actuators.
const MISMATCH: (f64, f64) = (0.01, 0.25);
/// The most further delay: a share of a step, and a time in s.
const LATENESS: (f64, f64) = (0.25, 0.002);
/// Weights are also tried on plants that are this many times further off.
const HARSH: f64 = 3.0;
/// The multiples of the tracker's input weights, and the filter's doubts, the usual ones first.
const THRIFTS: [f64; 5] = [1.0, 10.0, 100.0, 1000.0, 0.1];
const DOUBTS: [f64; 3] = [4.0, 20.0, 1.0];
/// A log of smooth commands cannot show a delay, so weights also earn up to this score for a delay
/// margin of up to so many steps and seconds.
const SPARE_DELAY: (f64, f64, f64) = (0.5, 4.0, 0.04);
/// Other weights must raise the score, which is mostly the two shares that hold, by this much.
const WORTHWHILE: f64 = 0.1;

/// How a controller fared against plants that differ from its model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stress {
    /// The share of the runs that stayed at the goal.
    pub share: f64,
    /// The system's own state at each step of each run.
    pub runs: Vec<Vec<Vec<f64>>>,
    /// The most further delay, in s, under which the model still holds. Up to 0.2 s is tried.
    pub delay_margin: f64,
    /// The least and the greatest factor on the actuators' effect under which it does, from ¼ to 4.
    pub gain_margins: [f64; 2],
}

/// How one plant differs from the model.
#[derive(Clone)]
struct Flaws {
    /// In steps.
    delay: f64,
    /// For each actuator, a factor on its departure from the holding input, and an offset.
    actuators: Vec<[f64; 2]>,
    /// A factor on each velocity's changes.
    agility: Vec<f64>,
    /// The multiple of the sensing's noise and drift.
    noise: f64,
}

struct Rig<'a> {
    model: &'a mut ControlModel,
    sensing: &'a Sensing,
    /// The typical size of each entry of the error.
    scales: Vec<f64>,
    /// How large each may be at the goal.
    near: Vec<f64>,
    random: ChaCha8Rng,
}

/// The controller for a plan whose weights hold most often, and its result on other plants than
/// those on which it was chosen.
///
/// `scales` says how near the goal a run must stay, and is best left at [`Cost::from_ranges`].
///
/// # Errors
/// If the sensing or the scales do not suit the model, or no filter can be designed.
pub fn tune(
    model: &mut ControlModel,
    plan: &Plan,
    sensing: &Sensing,
    scales: &Cost,
) -> Result<(Controller, Stress), ControlError> {
    scales.check(model)?;
    let mut best = (Controller::new(model, plan.clone(), sensing, DOUBTS[0])?, f64::NEG_INFINITY);
    let near = scales.nearness(&model.tangent).into_iter().zip(&sensing.noise);
    let near = near.map(|(near, noise)| near.max(4.0 * noise)).collect();
    let scales = scales.state.iter().map(|weight| weight.sqrt().recip().min(1e3)).collect();
    let period = model.plant().period;
    let spare = SPARE_DELAY.1.min(SPARE_DELAY.2 / period);
    let mut rig = Rig { model, sensing, scales, near, random: ChaCha8Rng::seed_from_u64(0) };
    for thrift in THRIFTS {
        let input = plan.tracking.input.iter().map(|weight| thrift * weight).collect();
        let tracking = Cost { input, ..plan.tracking.clone() };
        let Some(plan) = plan
            .clone()
            .tracked(rig.model, tracking)
            .filter(|own| own.holds_goal() || !plan.holds_goal())
        else {
            continue;
        };
        for doubt in DOUBTS {
            if best.1 + WORTHWHILE >= 2.0 + SPARE_DELAY.0 {
                break;
            }
            let Ok(rival) = Controller::new(rig.model, plan.clone(), sensing, doubt) else {
                continue;
            };
            rig.random = ChaCha8Rng::seed_from_u64(1);
            let score = rig.test(&rival, TRIAL_RUNS, 1.0).0 + rig.test(&rival, TRIAL_RUNS, HARSH).0;
            let score =
                score + SPARE_DELAY.0 * rig.margin(&rival, |flaws, k| flaws.delay = k * spare);
            if score > best.1 + WORTHWHILE {
                best = (rival, score);
            }
        }
    }
    let controller = best.0;
    rig.random = ChaCha8Rng::seed_from_u64(2);
    let (share, runs) = rig.test(&controller, RUNS, 1.0);
    let delays = |k: f64| 0.2 * k * k;
    let delay_margin = delays(rig.margin(&controller, |flaws, k| flaws.delay = delays(k) / period));
    let gain_margins = [0.25_f64, 4.0].map(|most| {
        let set = |flaws: &mut Flaws, k: f64| flaws.actuators.fill([most.powf(k), 0.0]);
        most.powf(rig.margin(&controller, set))
    });
    Ok((controller, Stress { share, runs, delay_margin, gain_margins }))
}

impl Rig<'_> {
    /// A draw with unit variance, which is near enough to a normal one.
    fn normal(&mut self) -> f64 {
        (0..3).map(|_| self.random.random_range(-1.0..1.0)).sum()
    }

    /// The share of some random plants that hold, and their runs.
    fn test(
        &mut self,
        controller: &Controller,
        count: usize,
        size: f64,
    ) -> (f64, Vec<Vec<Vec<f64>>>) {
        let (plan, period) = (&controller.plan, self.model.plant().period);
        let speeds = self.model.tangent.speeds(false);
        // What the model gets wrong in a second, against the motion, stands for its parameters' errors.
        let wrong =
            |&(_, at): &(_, usize)| self.sensing.drift[at] / period.sqrt() / self.scales[at];
        let mean = speeds.iter().map(wrong).sum::<f64>() / speeds.len().max(1) as f64;
        let mismatch = (size * mean.max(MISMATCH.0)).min(MISMATCH.1);
        let spans = plan.cost.spans(&plan.regulator.bounds);
        let plants: Vec<_> = (0..count)
            .map(|_| Flaws {
                delay: size * self.random.random_range(0.0..LATENESS.0 + LATENESS.1 / period),
                actuators: (spans.iter())
                    .map(|span| {
                        [1.0 + mismatch * self.normal(), mismatch * self.normal() * span / 8.0]
                    })
                    .collect(),
                agility: speeds.iter().map(|_| 1.0 + mismatch * self.normal()).collect(),
                noise: size.sqrt(),
            })
            .collect();
        let runs = self.run(controller, &plants);
        (runs.iter().filter(|run| self.holds(plan, run)).count() as f64 / count as f64, runs)
    }

    /// How far, from 0 to 1, one flaw can be raised before the first run fails.
    fn margin(&mut self, controller: &Controller, set: impl Fn(&mut Flaws, f64)) -> f64 {
        let flawed = |index: usize| {
            let mut flaws = Flaws {
                delay: 0.0,
                actuators: vec![[1.0, 0.0]; self.model.actuators()],
                agility: vec![1.0; self.model.tangent.speeds(false).len()],
                noise: 1.0,
            };
            set(&mut flaws, index as f64 / MARGIN_RUNS as f64);
            flaws
        };
        let plants: Vec<_> = (1..=MARGIN_RUNS).map(flawed).collect();
        let runs = self.run(controller, &plants);
        runs.iter().take_while(|run| self.holds(&controller.plan, run)).count() as f64
            / MARGIN_RUNS as f64
    }

    fn holds(&self, plan: &Plan, run: &[Vec<f64>]) -> bool {
        let last = (HOLD.1 / self.model.plant().period).ceil() as usize;
        run.iter().rev().take(last).all(|state| {
            let error = plan.regulator.tangent.error(state, plan.goal());
            error.iter().zip(&self.near).all(|(error, near)| error.abs() < *near)
        })
    }

    /// Moves a state by some noise on each of the listed places.
    fn shake(&mut self, state: &mut [f64], places: &[usize], sizes: &[f64], factor: f64) {
        let mut by = vec![0.0; self.model.tangent.whole_width()];
        places.iter().for_each(|&place| by[place] = factor * sizes[place] * self.normal());
        self.model.tangent.displace(state, &by);
    }

    /// Closes the loop around each plant. The plants and the controllers' predictions share the lanes.
    fn run(&mut self, controller: &Controller, plants: &[Flaws]) -> Vec<Vec<Vec<f64>>> {
        let (plan, sensing, tangent) = (&controller.plan, self.sensing, self.model.tangent.clone());
        let steps = plan.steps() + (HOLD.0 / self.model.plant().period).ceil() as usize;
        let (start, speeds) = (plan.whole_state(0), tangent.speeds(false));
        let moving: Vec<_> = speeds.iter().map(|speed| speed.1).collect();
        let (seen, holding) = (&controller.observer.places, plan.ports(plan.steps()));
        let mut runs = vec![Vec::with_capacity(steps); plants.len()];
        let mut commands = vec![vec![plan.resting_ports().to_vec()]; plants.len()];
        let mut memories = vec![Memory::default(); plants.len()];
        // Each plant's state, and then its controller's prediction of it.
        let mut states = start.repeat(2 * plants.len());
        let (scales, mut arguments) = (self.scales.clone(), Vec::new());
        for pair in states.chunks_mut(2 * start.len()) {
            self.shake(&mut pair[..start.len()], seen, &scales, MISMATCH.0);
        }
        for step in 0..steps {
            arguments.clear();
            for (run, pair) in states.chunks(2 * start.len()).enumerate() {
                let (flaws, (state, predicted)) = (&plants[run], pair.split_at(start.len()));
                runs[run].push(tangent.own(state).to_vec());
                let mut noisy = tangent.own(state).to_vec();
                self.shake(&mut noisy, seen, &sensing.noise, flaws.noise);
                let measured: Vec<_> = sensing.measured.iter().map(|&entry| noisy[entry]).collect();
                let command = controller.advance(&mut memories[run], Some(predicted), &measured);
                commands[run].push(command.to_vec());

                let given = |back: usize| &commands[run][(step + 1).saturating_sub(back)];
                let (late, later) = (given(flaws.delay as usize), given(flaws.delay as usize + 1));
                arguments.extend(state);
                for (port, [gain, offset]) in flaws.actuators.iter().enumerate() {
                    let command = late[port] + flaws.delay.fract() * (later[port] - late[port]);
                    arguments.push(holding[port] + gain * (command - holding[port]) + offset);
                }
                arguments.extend(&holding[flaws.actuators.len()..]);
                let (estimate, ports) = controller.last_step(&memories[run]).expect("it has run");
                arguments.extend(estimate.iter().chain(&ports));
            }
            self.model.backend.centre(controller.wanted(step));
            self.model.backend.step(&arguments, &mut states);
            for (run, pair) in states.chunks_mut(2 * start.len()).enumerate() {
                let (state, before) = (&mut pair[..start.len()], &runs[run][step]);
                for (&(entry, _), agility) in speeds.iter().zip(&plants[run].agility) {
                    state[entry] = before[entry] + agility * (state[entry] - before[entry]);
                }
                self.shake(state, &moving, &sensing.drift, plants[run].noise);
            }
        }
        runs
    }
}
