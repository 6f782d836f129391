//! The parts that the search offers, and the values from which it tries each.

use cotangent::Dynamics;
use cotangent::machine::searched_steps;

use super::arena::{Arena, Point};
use super::structure::Wanted;

pub(super) const DELAY: &str = "actuator.delay";
pub(super) const LAG: &str = "actuator.lag";
pub(super) const RAMP: &str = "actuator.ramp";
pub(super) const SHAPE: &str = "actuator.shape";
/// Delays are tried this far from whole steps, at which the errors have a corner.
const OFF_GRID: f64 = 0.02;

/// A value for some dials, each as a multiple of its typical size.
pub(super) type Trial = Vec<(String, f64)>;

#[derive(Clone)]
pub(super) struct Part {
    pub name: String,
    /// The dials that are fitted while the part is in use.
    pub keys: Vec<String>,
    pub trials: Vec<Trial>,
    /// Whether the errors have a slope by the part where it has no effect. A limit has none.
    pub has_slope: bool,
    /// Whether it is tried before all others.
    pub is_first: bool,
    /// Whether it makes a step take the next row's input.
    pub leads: bool,
}

impl Part {
    /// Every part that the arena's model leaves open.
    pub fn all(arena: &Arena) -> Vec<Self> {
        let period = arena.model.plant().period;
        let longest = searched_steps(period);
        let delays =
            std::iter::successors(Some(0.5), |steps: &f64| Some((steps + 0.5).max(1.25 * steps)));
        let delays: Vec<_> =
            delays.take_while(|steps| *steps < longest).map(|steps| steps + OFF_GRID).collect();
        let rates = [0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0].map(|steps| 1.0 / (steps * period));

        let mut parts = Vec::new();
        for key in &arena.opened {
            let plain = |sizes: &[f64]| Self {
                name: key.clone(),
                keys: vec![key.clone()],
                trials: sizes.iter().map(|&size| vec![(key.clone(), size)]).collect(),
                has_slope: true,
                is_first: false,
                leads: false,
            };
            let with = |companions: &[&str]| {
                let keys = [key.as_str()].into_iter().chain(companions.iter().copied());
                Self { keys: keys.map(String::from).collect(), ..plain(&[]) }
            };
            let timing = |name: &str, leads: bool, trials: &[(f64, f64)]| Self {
                name: name.into(),
                keys: vec![DELAY.into()],
                trials: trials
                    .iter()
                    .map(|&(delay, ramp)| vec![(DELAY.into(), delay), (RAMP.into(), ramp)])
                    .collect(),
                has_slope: false,
                is_first: false,
                leads,
            };
            match key.as_str() {
                DELAY => parts.push(plain(&delays)),
                RAMP => parts.extend([
                    timing(
                        "sampled late",
                        false,
                        &delays.iter().map(|&delay| (delay, 1.0)).collect::<Vec<_>>(),
                    ),
                    // Rotors and friction take up half a step's lateness, and so hide it from a trial.
                    Self {
                        is_first: arena.is_arm,
                        ..timing("sampled", true, &[(OFF_GRID - 0.5, 1.0), (OFF_GRID, 1.0)])
                    },
                    timing("logged after", true, &[(OFF_GRID - 1.0, 0.0), (-0.5, 0.0)]),
                ]),
                LAG => parts.push(plain(&[0.5, 1.0, 2.0, 4.0, 8.0])),
                "actuator.dead_zone" | "actuator.backlash" => {
                    parts.push(plain(&[0.01, 0.03, 0.1, 0.3]))
                }
                "actuator.saturation" => {
                    parts.push(Self { has_slope: false, ..plain(&[0.25, 0.5, 1.0, 1.5, 2.0, 3.0]) })
                }
                "actuator.slew" => parts.push(Self { has_slope: false, ..plain(&rates) }),
                "friction.stribeck" => parts.push(with(&["friction.stribeck_speed"])),
                // Its effect at no stiffness depends on its other parameters, so each pair is a part.
                "friction.hysteresis" => {
                    parts.extend([(2.0, -1.0), (1.0, 0.0), (0.1, 0.0)].map(|(travel, shape)| {
                        let keys = ["friction.hysteresis_travel", "friction.hysteresis_shape"];
                        let trial = vec![(keys[0].into(), travel), (keys[1].into(), shape)];
                        let name = format!("{key} of travel {travel}");
                        Self { name, trials: vec![trial], has_slope: false, ..with(&keys) }
                    }))
                }
                "friction.stribeck_speed"
                | "friction.hysteresis_travel"
                | "friction.hysteresis_shape" => {}
                // A drive that is switched off also stops braking its joint.
                _ if key.starts_with("depends.gain.") && arena.is_switch(key) => {
                    let keys = with(&["actuator.emf"]).keys;
                    parts.push(Self { keys, is_first: true, has_slope: false, ..plain(&[1.0]) });
                }
                _ if key.starts_with("depends.") => parts.push(plain(&[1.0])),
                _ => parts.push(plain(&[])),
            }
        }
        parts
    }

    /// A held input with both, from ways to share out a lateness of some steps between them.
    pub fn delay_with_lag(delay: &Self, lag: &Self, lateness: f64) -> Self {
        let trial = |(own, lagged): (f64, f64)| {
            vec![
                (DELAY.into(), own * lateness + OFF_GRID),
                (LAG.into(), lagged * lateness),
                (RAMP.into(), 0.0),
            ]
        };
        Self {
            name: "a delay with a lag".into(),
            keys: [&delay.keys[..], &lag.keys].concat(),
            trials: [(0.25, 0.75), (0.5, 0.5), (0.75, 0.25), (0.5, 0.8), (0.75, 0.8)]
                .map(trial)
                .into(),
            has_slope: false,
            ..delay.clone()
        }
    }

    pub fn is_required(&self, wanted: &Wanted) -> bool {
        wanted.required.contains(&self.name)
    }

    /// Whether it could be added to a structure.
    pub fn is_offered(&self, arena: &Arena, point: &Point) -> bool {
        let is_ramped = arena.is_ramped(point);
        match self.name.as_str() {
            SHAPE => point.leads && is_ramped && !arena.is_used(point, SHAPE),
            name if name != DELAY && self.keys[0] == DELAY => match self.trials[0][1].1 > 0.5 {
                true => !is_ramped || self.leads && !point.leads,
                false => !point.leads,
            },
            _ => !arena.is_used(point, &self.keys[0]),
        }
    }
}
