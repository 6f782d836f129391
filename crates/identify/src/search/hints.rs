//! What single steps of a log show of a machine before any model is fitted.

use std::f64::consts::TAU;

use cotangent::Plant;
use cotangent::machine::{Followed, MachineConfig, Servo, Setting};
use cotangent::state::Trajectory;
use cotangent::state::names::pair_by_name;
use cotangent_train::{Split, TrainError, steps_in};
use faer::{Col, Mat};

use crate::robust::{inner, ridge_solve};

/// The steps of each half of the data that are looked at.
const STEPS: usize = 1500;
/// A command is a set point only if it is usually within this share of the spread of what follows it,
const TRACKING: f64 = 0.5;
/// and if its error explains the held-out accelerations no worse than this, against the command itself.
const SERVO_TOLERANCE: f64 = 1.02;
/// A gear must bring the squared error of the held-out accelerations under this share.
const GEAR_GAIN: f64 = 0.25;
/// A soft servo under load tracks no better than this on most joints, and only a prior can tell it from a torque.
const LOOSE_TRACKING: f64 = 2.0;
const MOST_GEARS: f64 = 600.0;
/// A velocity is tried as late if it lags its position's differences by this share of a step,
const LEAST_LATENESS: f64 = 0.25;
/// and if that explains this share of their disagreement.
const LATENESS_SHARE: f64 = 0.2;

/// A joint rests if it is under the first share of its mean speed for the second share of the time.
const REST: [f64; 2] = [0.03, 0.15];

/// A state, its ports and the next state.
type Step<'a> = [&'a [f64]; 3];

fn steps(runs: &[Trajectory]) -> Vec<Step<'_>> {
    let all = runs
        .iter()
        .flat_map(|run| (1..run.len()).map(|k| [run.state(k - 1), run.ports(k - 1), run.state(k)]));
    all.step_by(steps_in(runs).div_ceil(STEPS).max(1)).collect()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// The squared error on each half of the data of a velocity's change, by least squares on the first.
fn misfits(
    halves: &[Vec<Step>; 2],
    velocity: usize,
    features: impl Fn(&Step) -> Vec<f64>,
) -> [f64; 2] {
    let [training, validation] = halves.each_ref().map(|steps| {
        let rows: Vec<_> = steps.iter().map(&features).collect();
        let changes = Col::from_fn(steps.len(), |k| steps[k][2][velocity] - steps[k][0][velocity]);
        (Mat::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j]), changes)
    });
    let products = inner(training.0.as_ref(), training.0.as_ref());
    let weights = ridge_solve(products, &(training.0.transpose() * &training.1), [1e-9, 1e-30]);
    let Some(weights) = weights else { return [f64::INFINITY; 2] };
    [training, validation].map(|(rows, changes)| (rows * &weights - changes).squared_norm_l2())
}

/// Decides the parts that change what a model sees, and so must be known before it is built.
pub(crate) fn apply_hints(
    machine: &mut MachineConfig,
    plant: &Plant,
    split: &Split,
) -> Result<(), TrainError> {
    if !machine.search {
        return Ok(());
    }
    // This also refuses runs that are not the plant's.
    split.transitions(&plant.system)?;
    let halves = [steps(&split.train), steps(&split.validation)];
    // A velocity that comes from its position has no sensor of its own.
    if machine.sensor.velocity_gain.is_auto() && !split.train[0].estimator().entries.is_empty() {
        machine.sensor.velocity_gain = Setting::Absent;
    }
    if machine.actuator.servo == Servo::Auto && machine.actuator.follows.is_empty() {
        let found = [Servo::Position, Servo::Velocity]
            .into_iter()
            .find_map(|kind| Some((kind, servo(kind, plant, &halves)?)));
        if let Some((kind, follows)) = found {
            (machine.actuator.servo, machine.actuator.follows) = (kind, follows);
        }
    }
    if machine.sensor.gain.is_auto() && !machine.actuator.servo.is_present() {
        let joints = Followed::candidates(Servo::Position, &plant.system);
        let gears: Vec<_> = joints.iter().map(|joint| gear(joint, &halves)).collect();
        if gears.iter().any(Option::is_some) {
            machine.sensor.gain =
                Setting::Fit(gears.iter().map(|gear| gear.unwrap_or(1.0)).collect());
        }
    }
    Ok(())
}

/// The machine with a position servo, if that is left open and the commands are near enough to the
/// positions for one.
pub(crate) fn with_loose_servo(
    machine: &MachineConfig,
    plant: &Plant,
    split: &Split,
) -> Option<MachineConfig> {
    let is_open = machine.search
        && machine.actuator.servo == Servo::Auto
        && machine.actuator.follows.is_empty();
    let (steps, system) = (is_open.then(|| steps(&split.train))?, &plant.system);
    let mut free = Followed::candidates(Servo::Position, system);
    let names: Vec<_> = system.state_names().map(String::from).collect();
    let positions: Vec<_> = free.iter().map(|joint| names[joint.entry].clone()).collect();
    // Legs move alike, and sag by more than they differ, so names pair them better than values do.
    let named: Option<Vec<_>> = pair_by_name(&positions, system.actuation()).into_iter().collect();
    let named = named.map(|all| all.into_iter().map(|at| free[at].entry).collect::<Vec<_>>());
    let (mut follows, mut distances) = (Vec::new(), Vec::new());
    for port in 0..system.actuation().len() {
        let (joint, distance) = match &named {
            Some(entries) => (entries[port], distance(&steps, port, entries[port])),
            None => take_nearest(&mut free, &steps, port).map(|(one, by)| (one.entry, by))?,
        };
        follows.push(names[joint].clone());
        distances.push(distance);
    }
    let mut machine = machine.clone();
    (machine.actuator.servo, machine.actuator.follows) = (Servo::Position, follows);
    (!distances.is_empty() && median(distances.into_iter()) < LOOSE_TRACKING).then_some(machine)
}

/// How far a command usually is from an entry of the state, as a share of that entry's spread.
fn distance(steps: &[Step], port: usize, entry: usize) -> f64 {
    let centre = median(steps.iter().map(|step| step[0][entry]));
    let mean = |of: &dyn Fn(&Step) -> f64| steps.iter().map(of).sum::<f64>();
    let share = mean(&|step| (step[1][port] - step[0][entry]).abs())
        / mean(&|step| (step[0][entry] - centre).abs());
    share.min(f64::INFINITY)
}

/// The one that keeps nearest to a command, with its [`distance`].
fn take_nearest(free: &mut Vec<Followed>, steps: &[Step], port: usize) -> Option<(Followed, f64)> {
    let distances = free.iter().map(|one| distance(steps, port, one.entry));
    let (at, least) = distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?;
    Some((free.remove(at), least))
}

/// The column that follows each command, if every command is a set point of this kind.
fn servo(kind: Servo, plant: &Plant, halves: &[Vec<Step>; 2]) -> Option<Vec<String>> {
    let (mut free, steps) = (Followed::candidates(kind, &plant.system), &halves[0]);
    let (names, mut follows) = (plant.system.state_names().collect::<Vec<_>>(), Vec::new());
    for port in 0..plant.system.actuation().len() {
        let Followed { entry, velocity, unit, .. } =
            take_nearest(&mut free, steps, port).filter(|best| best.1 < TRACKING)?.0;
        let [plain, tracking] = [0.0, 1.0].map(|share| {
            let features = |&[state, ports, _]: &Step| {
                let x = state[entry];
                let place = if unit == "rad" { [x.sin(), x.cos()] } else { [x, 0.0] };
                [&place[..], &[1.0, state[velocity], ports[port] - share * x]].concat()
            };
            misfits(halves, velocity, features)[1]
        });
        if tracking > SERVO_TOLERANCE * plain {
            return None;
        }
        follows.push(names[entry].to_owned());
    }
    Some(follows).filter(|follows| !follows.is_empty())
}

/// The logged turns for each of a joint's own, if its forces clearly repeat only after more than one.
fn gear(joint: &Followed, halves: &[Vec<Step>; 2]) -> Option<f64> {
    let angles = || halves[0].iter().map(|step| step[0][joint.entry]);
    let range = angles().fold(f64::NEG_INFINITY, f64::max) - angles().fold(f64::INFINITY, f64::min);
    if joint.unit != "rad" || range < TAU || halves[0][0][1].len() > 8 {
        return None;
    }
    let misfit = |frequency: f64| {
        let features = |&[state, ports, next]: &Step| {
            let phase = frequency * (state[joint.entry] + next[joint.entry]) / 2.0;
            [&[1.0, phase.sin(), phase.cos(), state[joint.velocity]], ports].concat()
        };
        misfits(halves, joint.velocity, features)
    };
    let best = |first: f64, spacing: f64, count: usize| {
        let tried = (0..count).map(|k| first + k as f64 * spacing).map(|at| (at, misfit(at)[0]));
        tried.min_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0)
    };
    // Over less than a radian of its own, a joint's gravity cannot be told from a spring.
    let spacing = 0.5 / range;
    let coarse = best(2.0 * spacing, spacing, (0.75 / spacing).min(MOST_GEARS) as usize)?;
    let fine = best(coarse - spacing, spacing / 10.0, 21).filter(|_| coarse > 2.5 * spacing)?;
    (misfit(fine)[1] < GEAR_GAIN * misfit(1.0)[1]).then(|| fine.recip())
}

/// The time by which the joints' logged velocities lag their positions, in s, if they clearly do.
pub(super) fn lateness(plant: &Plant, split: &Split) -> Option<f64> {
    let (steps, period) = (steps(&split.train), plant.period);
    let of_joint = |&Followed { entry, velocity, .. }: &Followed| {
        let (mut products, mut errors, mut changes) = (0.0, 0.0, 0.0);
        for [state, _, next] in &steps {
            let error =
                (next[entry] - state[entry]) / period - (state[velocity] + next[velocity]) / 2.0;
            let change = next[velocity] - state[velocity];
            (products, errors, changes) =
                (products + error * change, errors + error * error, changes + change * change);
        }
        let is_clear = products * products > LATENESS_SHARE * errors * changes;
        if is_clear { products / changes } else { 0.0 }
    };
    let joints = Followed::candidates(Servo::Position, &plant.system);
    let are_logged = !joints.is_empty() && split.train[0].estimator().entries.is_empty();
    let lag = are_logged.then(|| median(joints.iter().map(of_joint)))?;
    (LEAST_LATENESS..100.0).contains(&lag).then_some(lag * period)
}

/// Whether some joint stands still for much of the training data.
pub(super) fn rests(plant: &Plant, split: &Split) -> bool {
    let steps = steps(&split.train);
    Followed::candidates(Servo::Position, &plant.system).iter().any(|joint| {
        let speeds = || steps.iter().map(|step| step[0][joint.velocity].abs());
        let slow = REST[0] * speeds().sum::<f64>() / steps.len() as f64;
        speeds().filter(|&speed| speed <= slow).count() as f64 > REST[1] * steps.len() as f64
    })
}
