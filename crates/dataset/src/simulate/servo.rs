//! A hobby servo that swings a weight, and the firmware in front of it.

use std::collections::VecDeque;

use cotangent_state::{Block, BlockKind, System};
use rand::Rng;

use super::excitation::{Excitation, within};
use super::mechanism::{G, Mechanism};

/// Of the weight and the geared rotor, in kg·m².
const INERTIA: f64 = 0.03;
/// The weight's mass times its distance, in kg·m.
const MOMENT: f64 = 0.08;
/// In N·m/rad, N·m, N·m·s/rad, N·m and rad/s.
const STIFFNESS: f64 = 8.0;
const MOST_TORQUE: f64 = 2.0;
const DAMPING: f64 = 0.4;
const COULOMB: f64 = 0.05;
const COULOMB_SPEED: f64 = 0.05;
/// In s and rad/s.
const DELAY: f64 = 0.03;
const SLEW: f64 = 5.0;

/// Its port is the angle to go to. Zero hangs down.
#[derive(Debug)]
pub(super) struct Servo;

impl Mechanism for Servo {
    fn system(&self) -> System {
        let block = Block::new(BlockKind::Revolute, &["theta"], &["omega"]);
        System::new(vec![block], &["goal"], &[]).expect("the columns are distinct")
    }

    fn step(&self) -> f64 {
        0.01
    }

    fn field(&self, state: &[f64], ports: &[f64], rate: &mut [f64]) {
        let (angle, speed) = (state[0], state[1]);
        let motor = (STIFFNESS * (ports[0] - angle)).clamp(-MOST_TORQUE, MOST_TORQUE);
        let friction = DAMPING * speed + COULOMB * (speed / COULOMB_SPEED).tanh();
        rate.copy_from_slice(&[speed, (motor - friction - MOMENT * G * angle.sin()) / INERTIA]);
    }

    fn energy(&self, state: &[f64]) -> f64 {
        0.5 * INERTIA * state[1] * state[1] - MOMENT * G * state[0].cos()
    }

    fn sample_start(&self, random: &mut dyn Rng) -> Vec<f64> {
        vec![within(random, 1.0), 0.0]
    }

    /// A goal that wanders, and now and then jumps by half a radian.
    fn drive(&self, _state: &[f64], excitation: &mut Excitation) -> Vec<f64> {
        let jumps = (1.5 * excitation.drift(0, 3.0)).round() / 2.0;
        vec![jumps + 0.4 * excitation.level * excitation.drift(1, 2.0)]
    }

    fn firmware(&self) -> (f64, f64) {
        (DELAY, SLEW)
    }
}

/// What lies between a system's commands and the ports of its equations. Most have nothing there.
#[derive(Clone, Debug)]
pub struct Firmware {
    /// The commands that have not acted yet, the oldest first, and then the latest.
    waiting: VecDeque<Vec<f64>>,
    steps: usize,
    largest_change: f64,
}

impl Firmware {
    pub(super) fn new((delay, slew): (f64, f64), step: f64) -> Self {
        Self {
            waiting: VecDeque::new(),
            steps: (delay / step).round() as usize,
            largest_change: slew * step,
        }
    }

    /// The ports over the next step. The first command counts as having been given for ever.
    pub fn pass(&mut self, command: &[f64]) -> Vec<f64> {
        let slewed = match self.waiting.back().filter(|_| self.largest_change.is_finite()) {
            Some(last) => {
                let near = |(last, new): (&f64, &f64)| {
                    new.clamp(last - self.largest_change, last + self.largest_change)
                };
                last.iter().zip(command).map(near).collect()
            }
            None => command.to_vec(),
        };
        self.waiting.push_back(slewed);
        if self.waiting.len() > self.steps + 1 {
            self.waiting.pop_front();
        }
        self.waiting[0].clone()
    }
}
