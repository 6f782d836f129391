//! Recognises training data by its content, under any file name and in any format.
//!
//! Each stretch of consecutive samples has a hash. Only the smallest hashes are kept, which gives
//! an even sample of the stretches that is the same for every copy of them.

use std::collections::BTreeSet;

use cotangent::state::{System, Trajectory};
use serde::{Deserialize, Serialize};

/// The samples in a stretch: too many for two experiments to agree on by chance.
const STRETCH: usize = 16;
/// The hashes that are kept while the logs are at hand.
const KEPT_IN_MEMORY: usize = 1 << 18;
/// The hashes that are stored with a model.
const STORED: usize = 1024;
/// The hexadecimal digits of a hash.
const DIGITS: usize = 12;
/// Below this share, a set is not said to hold training data. Repeats of one experiment with a
/// coarse encoder can have a few stretches in common.
const LEAST_SHARE: f64 = 0.02;

/// A sample of the hashes of some runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Fingerprint {
    hashes: BTreeSet<u64>,
    /// Whether larger hashes were left out.
    thinned: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    hashes: String,
    thinned: bool,
}

impl From<Fingerprint> for Stored {
    fn from(Fingerprint { hashes, thinned }: Fingerprint) -> Self {
        let kept = hashes.iter().take(STORED).map(|hash| format!("{hash:0DIGITS$x}"));
        Self { hashes: kept.collect(), thinned: thinned || hashes.len() > STORED }
    }
}

impl TryFrom<Stored> for Fingerprint {
    type Error = std::num::ParseIntError;

    fn try_from(Stored { hashes, thinned }: Stored) -> Result<Self, Self::Error> {
        let parse = |digits| u64::from_str_radix(&String::from_utf8_lossy(digits), 16);
        let hashes = hashes.as_bytes().chunks(DIGITS).map(parse).collect::<Result<_, _>>()?;
        Ok(Self { hashes, thinned })
    }
}

/// The finaliser of SplitMix64. It is spelled out because stored hashes must never change.
fn mix(hash: u64, value: u64) -> u64 {
    let z = (hash ^ value).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// A value to 10 bits, which a copy with six or more digits mostly leaves alone.
fn coarse(value: f64) -> u64 {
    (value + 0.0).to_bits().wrapping_add(1 << 41) >> 42
}

/// The hash of each stretch in which the machine moves, or of the whole run if it is shorter.
/// Velocities are left out, since estimated ones depend on where a log was cut.
fn stretches(system: &System, run: &Trajectory) -> Vec<u64> {
    let positions: Vec<_> = system.blocks().flat_map(|placed| placed.position).collect();
    let of_sample = |sample: usize| {
        let state = run.logged_state(sample);
        let values = positions.iter().map(|&entry| &state[entry]).chain(run.ports(sample));
        values.fold(0, |hash, &value| mix(hash, coarse(value)))
    };
    let samples: Vec<_> = (0..run.len()).map(of_sample).collect();
    let is_lively = |stretch: &&[u64]| {
        2 * stretch.windows(2).filter(|pair| pair[0] != pair[1]).count() >= stretch.len()
    };
    let hash = |stretch: &[u64]| stretch.iter().copied().fold(0, mix) >> (64 - 4 * DIGITS);
    samples.windows(STRETCH.min(run.len())).filter(is_lively).map(hash).collect()
}

impl Fingerprint {
    pub fn of(system: &System, runs: &[Trajectory]) -> Self {
        let mut fingerprint = Self::default();
        runs.iter().for_each(|run| fingerprint.add(stretches(system, run)));
        fingerprint
    }

    fn limit(&self) -> u64 {
        self.hashes.last().copied().filter(|_| self.thinned).unwrap_or(u64::MAX)
    }

    fn add(&mut self, hashes: Vec<u64>) {
        let mut limit = self.limit();
        for hash in hashes {
            if hash < limit && self.hashes.insert(hash) && self.hashes.len() > KEPT_IN_MEMORY {
                self.hashes.pop_last();
                self.thinned = true;
                limit = self.limit();
            }
        }
    }

    fn share_of(&self, hashes: impl Iterator<Item = u64>) -> f64 {
        let limit = self.limit();
        let (mut known, mut all) = (0_u32, 0_u32);
        for hash in hashes.filter(|hash| *hash <= limit) {
            (known, all) = (known + u32::from(self.hashes.contains(&hash)), all + 1);
        }
        f64::from(known) / f64::from(all.max(1))
    }

    /// The share of some runs that is among those of this fingerprint.
    pub fn share(&self, system: &System, runs: &[Trajectory]) -> f64 {
        let share = self.share_of(runs.iter().flat_map(|run| stretches(system, run)));
        if share < LEAST_SHARE { 0.0 } else { share }
    }
}

/// Leaves out each run that is mostly a copy of longer or earlier ones, and counts them. One copy
/// could otherwise be trained on while the other is held out.
pub fn drop_copies(system: &System, runs: &mut Vec<Trajectory>) -> usize {
    let mut order: Vec<_> = (0..runs.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(runs[index].len()));
    let (mut seen, mut is_copy) = (Fingerprint::default(), vec![false; runs.len()]);
    for index in order {
        let hashes = stretches(system, &runs[index]);
        is_copy[index] = seen.share_of(hashes.iter().copied()) > 0.8;
        seen.add(hashes);
    }
    let (before, mut copies) = (runs.len(), is_copy.into_iter());
    runs.retain(|_| copies.next() == Some(false));
    before - runs.len()
}

#[cfg(test)]
mod tests {
    use cotangent::state::{Block, BlockKind};

    use super::*;

    fn run(rate: f64, digits: usize) -> Trajectory {
        let value = |k: usize| format!("{:.digits$e}", (rate * k as f64).sin()).parse().unwrap();
        Trajectory::new("run", 0.1, 2, (0..20_000).map(value).collect(), Vec::new())
    }

    #[test]
    fn a_stored_fingerprint_finds_a_rounded_part_of_its_data_and_no_other() {
        let joint = Block::new(BlockKind::Prismatic, &["x"], &["v"]);
        let system = System::new::<&str>(vec![joint], &[], &[]).unwrap();
        let stored = serde_json::to_string(&Fingerprint::of(&system, &[run(0.0137, 16)])).unwrap();
        let known: Fingerprint = serde_json::from_str(&stored).unwrap();
        let (part, other) = (run(0.0137, 5).slice(3000..6000), run(0.0291, 16).slice(0..3000));
        assert!(known.share(&system, std::slice::from_ref(&part)) > 0.8);
        assert_eq!(known.share(&system, std::slice::from_ref(&other)), 0.0);
        assert!((known.share(&system, &[part, other]) - 0.5).abs() < 0.15);
    }
}
