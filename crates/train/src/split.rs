use cotangent_core::Transitions;
use cotangent_core::state::{System, Trajectory};

use crate::TrainError;

/// One part in this many is held out for validation.
const PARTS: usize = 6;
/// With fewer runs than this, blocks of each run are held out instead of whole runs.
const ENOUGH_RUNS: usize = 10;
/// Bounds on the steps in a held-out block.
const BLOCK_STEPS: (usize, usize) = (64, 512);
/// The most logged steps from which statistics are taken.
const MAX_TRANSITIONS: usize = 100_000;

/// The trajectories that a model is fitted to, and those on which the best weights are chosen.
#[derive(Clone, Debug)]
pub struct Split {
    /// What the optimiser sees.
    pub train: Vec<Trajectory>,
    /// What it does not.
    pub validation: Vec<Trajectory>,
}

impl Split {
    /// Holds out about a sixth: whole runs where there are many of like length, and otherwise
    /// blocks spread over each run. No step lies in both halves.
    pub fn hold_out(mut runs: Vec<Trajectory>) -> Self {
        runs.retain(|run| run.len() > 1);
        let (many, block) = (are_many(&runs), block_steps(steps_in(&runs)));
        let mut split = Self { train: Vec::new(), validation: Vec::new() };
        // Blocks are counted through all runs, so that short runs are held out at the same rate.
        let mut passed = 0;
        for (index, run) in runs.into_iter().enumerate() {
            if many {
                split.half(index % PARTS == PARTS / 2).push(run);
                continue;
            }
            let held = |step: usize| (passed + step) / block % PARTS == PARTS / 2;
            let (mut first, steps) = (0, run.len() - 1);
            for step in 1..=steps {
                if step == steps || held(step) != held(first) {
                    split.half(held(first)).push(run.slice(first..step + 1));
                    first = step;
                }
            }
            passed += steps;
        }
        split
    }

    /// Takes the fastest sixth out of the training half, to see how a model extrapolates: whole
    /// runs where there are many, and otherwise blocks. Speed is the mean square of the
    /// velocities, each relative to its mean square over all runs.
    pub fn take_fastest(&mut self, system: &System) -> Vec<Trajectory> {
        let total = steps_in(&self.train);
        let block = if are_many(&self.train) { usize::MAX / 2 } else { block_steps(total) };
        let pieces = self.train.iter().flat_map(|run| {
            let starts = (0..run.len() - 1).step_by(block);
            starts.map(move |first| run.slice(first..run.len().min(first + block + 1)))
        });
        let pieces: Vec<_> = pieces.collect();
        let mut speeds = vec![0.0; pieces.len()];
        for entry in system.blocks().flat_map(|placed| placed.velocity) {
            let square = |run: &Trajectory| {
                (0..run.len()).map(|k| run.state(k)[entry].powi(2)).sum::<f64>() / run.len() as f64
            };
            let squares: Vec<_> = pieces.iter().map(square).collect();
            let all = squares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            speeds.iter_mut().zip(squares).for_each(|(speed, square)| *speed += square / all);
        }
        let mut ranked: Vec<_> = speeds.into_iter().zip(pieces).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.train = ranked.into_iter().map(|(_, piece)| piece).collect();
        let mut fastest = Vec::new();
        while steps_in(&fastest) * PARTS < total && self.train.len() > 1 {
            fastest.extend(self.train.pop());
        }
        fastest
    }

    /// Takes about a quarter of the training half out: the whole runs that are least like the others,
    /// by the sizes of their velocities and the spreads of their ports. It takes none of too few runs.
    pub fn take_unlike(&mut self, system: &System) -> Vec<Trajectory> {
        let runs: Vec<_> = self.train.chunk_by(|a, b| a.label() == b.label()).collect();
        if runs.len() < 4 {
            return Vec::new();
        }
        let velocities: Vec<_> = system.blocks().flat_map(|placed| placed.velocity).collect();
        let profile = |pieces: &&[Trajectory]| -> Vec<f64> {
            let samples = || {
                pieces
                    .iter()
                    .flat_map(|run| (0..run.len()).map(move |k| [run.state(k), run.ports(k)]))
            };
            let mean = |of: &dyn Fn([&[f64]; 2]) -> f64| {
                samples().map(of).sum::<f64>() / samples().count() as f64
            };
            let speeds = velocities.iter().map(|&entry| mean(&|[state, _]| state[entry].powi(2)));
            let spreads = (0..system.port_width()).map(|port| {
                let centre = mean(&|[_, ports]| ports[port]);
                mean(&|[_, ports]| (ports[port] - centre).powi(2))
            });
            speeds.chain(spreads).map(f64::sqrt).collect()
        };
        let profiles: Vec<_> = runs.iter().map(profile).collect();
        let usual =
            |k: usize| profiles.iter().map(|profile| profile[k]).sum::<f64>() / runs.len() as f64;
        let usual: Vec<_> = (0..profiles[0].len()).map(usual).collect();
        let distance = |a: &[f64], b: &[f64]| -> f64 {
            a.iter()
                .zip(b)
                .zip(&usual)
                .map(|((a, b), size)| ((a - b) / size.max(f64::MIN_POSITIVE)).powi(2))
                .sum()
        };
        let oddest = profiles
            .iter()
            .max_by(|a, b| distance(a, &usual).total_cmp(&distance(b, &usual)))
            .unwrap_or(&usual);
        let mut order: Vec<_> = (0..runs.len()).collect();
        order.sort_by(|&a, &b| {
            distance(&profiles[a], oddest).total_cmp(&distance(&profiles[b], oddest))
        });
        let (total, mut kept, mut unlike) = (steps_in(&self.train), Vec::new(), Vec::new());
        for run in order.into_iter().map(|index| runs[index]) {
            let is_wanted =
                4 * steps_in(&unlike) < total && 2 * (steps_in(&unlike) + steps_in(run)) < total;
            if is_wanted { &mut unlike } else { &mut kept }.extend_from_slice(run);
        }
        self.train = kept;
        unlike
    }

    fn half(&mut self, validation: bool) -> &mut Vec<Trajectory> {
        if validation { &mut self.validation } else { &mut self.train }
    }

    /// Steps of the training half, evenly thinned if there are very many.
    pub fn transitions(&self, system: &System) -> Result<Transitions, TrainError> {
        self.check(system)?;
        let pairs = self.train.iter().flat_map(|run| (1..run.len()).map(move |end| (run, end)));
        let (mut state, mut ports, mut next) = (Vec::new(), Vec::new(), Vec::new());
        for (run, end) in pairs.step_by(steps_in(&self.train).div_ceil(MAX_TRANSITIONS)) {
            state.extend(run.state(end - 1));
            ports.extend(run.ports(end - 1));
            next.extend(run.state(end));
        }
        Ok(Transitions::new(system, state, ports, next))
    }

    pub(crate) fn check(&self, system: &System) -> Result<(), TrainError> {
        let needed = (system.state_width(), system.port_width());
        for (name, runs) in [("training", &self.train), ("validation", &self.validation)] {
            if steps_in(runs) == 0 {
                return Err(TrainError::Data(format!(
                    "there is no step of {name} data: the logs need more samples in a row"
                )));
            }
            let widths = |run: &&Trajectory| (run.state(0).len(), run.ports(0).len());
            if let Some(run) = runs.iter().find(|run| widths(run) != needed) {
                return Err(TrainError::Data(format!(
                    "{name} run {} has {:?} states and ports, and the model takes {needed:?}",
                    run.label(),
                    widths(&run),
                )));
            }
        }
        Ok(())
    }
}

/// Whether there are enough runs of like length to hold out whole ones.
fn are_many(runs: &[Trajectory]) -> bool {
    let total = steps_in(runs);
    runs.len() >= ENOUGH_RUNS && runs.iter().all(|run| run.len() * 3 < total)
}

fn block_steps(total: usize) -> usize {
    (total / (5 * PARTS)).clamp(BLOCK_STEPS.0, BLOCK_STEPS.1).min(total / PARTS).max(1)
}

/// The number of steps from one sample to the next.
pub fn steps_in(runs: &[Trajectory]) -> usize {
    runs.iter().map(|run| run.len() - 1).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_step_lies_in_exactly_one_half() {
        for lengths in [vec![7], vec![300], vec![2, 57, 1500, 1], vec![5; 40], vec![20_000, 30]] {
            let mut count = 0.0;
            let mut numbered = |&length: &usize| {
                let states = (0..length).map(|sample| count + sample as f64).collect();
                count += length as f64;
                Trajectory::new("run", 0.1, 1, states, Vec::new())
            };
            let runs: Vec<_> = lengths.iter().map(&mut numbered).collect();
            let starts = |runs: &[Trajectory]| -> Vec<usize> {
                runs.iter().flat_map(|run| (1..run.len()).map(|k| run.state(k)[0] as _)).collect()
            };
            let all = starts(&runs);
            let split = Split::hold_out(runs);
            let mut found = [starts(&split.train), starts(&split.validation)].concat();
            found.sort_unstable();
            assert_eq!(found, all, "{lengths:?}");
            let share = steps_in(&split.validation) as f64 / all.len() as f64;
            assert!((0.1..0.25).contains(&share), "{lengths:?}: {share}");
        }
    }
}
