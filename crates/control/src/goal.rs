//! What a goal's angles mean: a pose, or a number of turns.

use std::f64::consts::{PI, TAU};

use crate::Tangent;
use crate::tangent::turns;

/// A joint whose goal is at least this far from its start must make its turns. The limit lies well
/// short of a whole turn, so that a rounded one such as 6.28 counts.
const LEAST_LITERAL_TRAVEL: f64 = 0.75 * TAU;

/// A goal as it was asked for.
pub(crate) struct Goal {
    state: Vec<f64>,
    /// The angles that name a pose, which may be reached either way round.
    poses: Vec<usize>,
    /// The other angles, whose whole turns count.
    pub multi_turn: Vec<usize>,
    /// The errors in which they do.
    pub tangent: Tangent,
}

impl Goal {
    pub fn new(tangent: &Tangent, start: &[f64], goal: &[f64]) -> Self {
        let is_pose = |&entry: &usize| (goal[entry] - start[entry]).abs() < LEAST_LITERAL_TRAVEL;
        let (poses, multi_turn): (Vec<_>, Vec<_>) = tangent.angles().partition(is_pose);
        let tangent = tangent.counting_turns(&multi_turn);
        Self { state: goal.to_vec(), poses, multi_turn, tangent }
    }

    /// The distance of a state from the goal.
    pub fn distance(&self, state: &[f64]) -> f64 {
        self.tangent.distance(state, &self.state)
    }

    /// The states to try in turn: the goal as given, then its poses by the shorter way, then with
    /// half turns made the other way.
    pub fn candidates(&self, start: &[f64]) -> Vec<Vec<f64>> {
        let goal = &self.state;
        let (mut nearest, mut mirrored) = (goal.clone(), goal.clone());
        for &entry in &self.poses {
            nearest[entry] -= turns(goal[entry] - start[entry]);
            let way = nearest[entry] - start[entry];
            mirrored[entry] =
                nearest[entry] - if way.abs() > 0.9 * PI { TAU.copysign(way) } else { 0.0 };
        }
        let differs = |other: &Vec<f64>| other.iter().zip(goal).any(|(a, b)| (a - b).abs() > 1.0);
        let mut goals = vec![goal.clone()];
        goals.extend([nearest, mirrored].into_iter().filter(differs));
        goals.dedup();
        goals
    }

    /// The goal with its poses on the turn at which a motion ends, and the angles that this changed.
    pub fn reached_at(&self, end: &[f64]) -> (Vec<f64>, Vec<usize>) {
        let (mut goal, mut reversed) = (self.state.clone(), self.poses.clone());
        reversed.retain(|&entry| turns(end[entry] - goal[entry]) != 0.0);
        reversed.iter().for_each(|&entry| goal[entry] += turns(end[entry] - goal[entry]));
        (goal, reversed)
    }
}
