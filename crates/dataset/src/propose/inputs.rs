//! Choosing the inputs among the columns that are left.

use cotangent_logs::wording::listed;

use super::motion::Motion;
use super::proposal::Proposed;
use super::vocabulary::{ACCELERATION, VELOCITY, Words};
use crate::{PortsConfig, StateConfig, StateKind};

pub(super) const EFFORT: &str =
    "tau torque torques trq effort efforts moment force forces f fx fy fz thrust kraft τ";
/// Kinds of input, from the nearest to the mechanics to the furthest.
const KINDS: [&str; 5] = [
    EFFORT,
    "m motor motors rotor rotors prop rpm erpm esc",
    "current currents cur iq voltage volt pwm duty throttle",
    "u input inputs action actions act ctrl control controls cmd command actuator",
    "goal target setpoint sp reference ref desired des demand",
];
const CONTACT: &str = "grf contact foot feet ground wrench";

/// Whether a name is that of an input of some kind.
pub(super) fn is_input(words: &Words) -> bool {
    KINDS.iter().any(|kind| words.has(kind))
}

pub(super) fn find(motion: &mut Motion, state: &[Proposed<StateConfig>]) -> Proposed<PortsConfig> {
    let free: Vec<usize> = motion.free().filter(|&index| motion.signals[index].varies).collect();
    let words = |index: usize| &motion.signals[index].words;
    // A body with joints has torques for its actuation, so its forces are those of the ground.
    let kinds = || state.iter().map(|block| block.config.kind);
    let legged = kinds().any(|kind| kind == StateKind::Body)
        && kinds().any(|kind| kind == StateKind::Revolute);
    let is_contact = |words: &Words| {
        words.has(CONTACT) && words.has(&format!("{EFFORT} grf"))
            || legged && words.has("f force forces fx fy fz")
    };
    let (contact, others): (Vec<usize>, Vec<usize>) =
        free.iter().partition(|&&index| is_contact(words(index)));
    let rank = |&index: &usize| {
        let kind = KINDS.iter().position(|kind| words(index).has(kind))?;
        // What was measured comes first, then what was commanded; a by-product is no input.
        let remoteness = words(index).remoteness();
        (remoteness != 2).then_some((remoteness == 3, kind, remoteness))
    };
    let best = others.iter().filter_map(rank).min();
    let (mut chosen, rest): (Vec<usize>, Vec<usize>) =
        others.iter().partition(|index| best.is_some() && rank(index) == best);
    let mut doubts = Vec::new();
    let passed_over = motion.names(rest.iter().copied().filter(|index| rank(index).is_some()));
    if !passed_over.is_empty() {
        doubts.push(format!(
            "{} could be inputs too; measured ones are preferred to commanded ones",
            listed(passed_over)
        ));
    }
    if chosen.is_empty() {
        let is_rate = |index: usize| {
            let derivative = |of: usize| {
                motion.signals[of].taken && motion.as_derivative(of, index).misfit() < 0.05
            };
            words(index).has(VELOCITY)
                || words(index).has(ACCELERATION)
                || (0..motion.signals.len()).any(derivative)
        };
        let unexplained = |&index: &usize| {
            !is_rate(index)
                && words(index).remoteness() != 2
                && !words(index).is_position()
                && !words(index).has("energy e h")
        };
        chosen = rest.into_iter().filter(unexplained).collect();
        if chosen.len()
            > state
                .iter()
                .map(|block| {
                    block
                        .config
                        .position
                        .len()
                        .max(3 * usize::from(block.config.kind == StateKind::Body))
                })
                .sum()
        {
            chosen.clear();
        }
        doubts.push(match chosen.is_empty() {
            true => "no column looks like an input, so the system is taken to move freely".into(),
            false => {
                "no name says which columns are inputs, so those that are left are taken".into()
            }
        });
    }
    Proposed {
        config: PortsConfig {
            actuation: motion.take(&chosen),
            contact: motion.take(&contact),
            conditions: Vec::new(),
        },
        doubts,
    }
}
