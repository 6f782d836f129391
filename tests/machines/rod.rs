//! A damped pendulum with flaws, simulated apart from the product's own code.

use std::f64::consts::TAU;

use serde_json::Value;

use crate::Folder;

pub const PERIOD: f64 = 0.02;
const SUBSTEPS: usize = 40;

/// A torque that wanders, with a little of it changing at every row.
pub fn torques(seed: usize, rows: usize) -> Vec<f64> {
    let scattered = |k: usize| ((k + 7919 * seed) as f64 * 12.9898).sin() * 43758.5453 % 1.0;
    let wander = |slow: &mut f64, k: usize| {
        *slow = 0.92 * *slow + 2.6 * scattered(2 * k);
        Some(*slow + scattered(2 * k + 1))
    };
    (0..rows).scan(0.0, wander).collect()
}

#[derive(Clone, Copy)]
pub struct Rod {
    /// In s.
    pub delay: f64,
    pub lag: f64,
    pub dead_zone: f64,
    pub saturation: f64,
    pub gain: f64,
    /// Friction that holds the rod still.
    pub coulomb: f64,
    /// Whether the torque runs in a straight line between rows.
    pub is_sampled: bool,
}

pub const PLAIN: Rod = Rod {
    delay: 0.0,
    lag: 0.0,
    dead_zone: 0.0,
    saturation: f64::INFINITY,
    gain: 1.0,
    coulomb: 0.0,
    is_sampled: false,
};

/// The angle, its rate and the motor's torque.
pub type State = [f64; 3];

impl Rod {
    /// The state after the step from `row`. A command before the first is the first.
    pub fn step(&self, [mut q, mut v, mut motor]: State, commands: &[f64], row: usize) -> State {
        let h = PERIOD / SUBSTEPS as f64;
        for substep in 0..SUBSTEPS {
            let at = row as f64 + (substep as f64 + 0.5) / SUBSTEPS as f64 - self.delay / PERIOD;
            let [this, next] = [0, 1].map(|k| commands[(at as usize + k).min(commands.len() - 1)]);
            let command = this + f64::from(self.is_sampled) * at.max(0.0).fract() * (next - this);
            let command = command - command.clamp(-self.dead_zone, self.dead_zone);
            let command = self.gain * command.clamp(-self.saturation, self.saturation);
            let before = if self.lag > 0.0 { motor } else { command };
            motor = command + (before - command) * (-h / self.lag).exp();
            q += h / 2.0 * v;
            v += h * ((before + motor) / 2.0 - 9.81 * q.sin() - 0.5 * v) / (1.0 + 0.25 * h);
            v -= v.clamp(-h * self.coulomb, h * self.coulomb);
            q += h / 2.0 * v;
        }
        [q, v, motor]
    }

    /// Rows of the angle, its rate and the command.
    pub fn rows(&self, seed: usize, rows: usize) -> Vec<[f64; 3]> {
        let commands = torques(seed, rows);
        let visit = |state: &mut State, row: usize| {
            let [q, v, _] = std::mem::replace(state, self.step(*state, &commands, row));
            Some([q, v, commands[row]])
        };
        (0..rows).scan([0.5, 0.0, commands[0]], visit).collect()
    }

    /// A folder with this rod's `train.csv` and `test.csv`.
    pub fn logs(&self) -> Folder {
        logs("theta,omega,tau", |seed| self.rows(seed, 1500))
    }
}

/// A log with a time column before these.
pub fn csv<const N: usize>(header: &str, rows: &[[f64; N]]) -> String {
    let line = |(k, row): (usize, &[f64; N])| {
        let cells = row.map(|x| if x.is_nan() { String::new() } else { format!("{x:.8}") });
        format!("{:.2},{}\n", k as f64 * PERIOD, cells.join(","))
    };
    format!("t,{header}\n") + &rows.iter().enumerate().map(line).collect::<String>()
}

/// A folder with a `train.csv` and a `test.csv` from different seeds.
pub fn logs<const N: usize>(header: &str, rows: impl Fn(usize) -> Vec<[f64; N]>) -> Folder {
    let folder = Folder::new();
    folder.write("train.csv", csv(header, &rows(1)));
    folder.write("test.csv", csv(header, &rows(2)));
    folder
}

/// An angle as an encoder of 4,096 counts gives it.
pub fn counted(angle: f64) -> f64 {
    (angle / TAU * 4096.0).round() * TAU / 4096.0
}

/// Runs `init` and `fit` on `train.csv`, and gives the note on the machine in `model`.
#[track_caller]
pub fn fitted(folder: &Folder, options: &str) -> Value {
    folder.ok("init train.csv -o c.toml --force");
    folder.ok(&format!("fit c.toml -o model --force {options}"));
    serde_json::from_str::<Value>(&folder.read("model/model.json")).unwrap()["machine"].take()
}

/// The keys of a machine's parameters.
pub fn keys(machine: &Value) -> Vec<&str> {
    let parameters = machine["parameters"].as_array().into_iter().flatten();
    parameters.map(|parameter| parameter["key"].as_str().unwrap()).collect()
}

/// Checks that a parameter is within a share of its true value.
#[track_caller]
pub fn assert_found(machine: &Value, key: &str, truth: f64, share: f64) {
    let place = keys(machine).iter().position(|own| *own == key);
    let found = place.and_then(|place| machine["parameters"][place]["value"].as_f64());
    assert!(found.is_some_and(|found| (found / truth - 1.0).abs() < share), "{key} in {machine}");
}

/// The first group's error after half a second on `test.csv`, as a share of holding still's.
pub fn error(folder: &Folder) -> f64 {
    let scores = folder.json("eval model test.csv");
    let last = |who: &str| {
        let curve = scores["sets"][0][who]["groups"][0]["rmse"].as_array().unwrap();
        curve.last().unwrap().as_f64().unwrap_or(f64::INFINITY)
    };
    last("model") / last("hold")
}
