use std::f64::consts::TAU;
use std::ops::Range;

/// A way in which a log writes the same state with other numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Branch {
    /// Whole turns on the angle at this entry.
    Turns(usize),
    /// The other sign on the quaternion that starts at this entry.
    Sign(usize),
}

/// Each branch's count from a sample on, wherever it changes.
pub type Branches = Vec<(Branch, Vec<(usize, i32)>)>;

/// States and ports at one fixed period with no gap: a run, or an unbroken piece of one.
///
/// Angles are unwrapped and quaternions keep their sign from one sample to the next. The ports
/// of sample `k` are held until sample `k + 1`.
#[derive(Clone, Debug, PartialEq)]
pub struct Trajectory {
    label: String,
    first_sample: usize,
    start_time: f64,
    step: f64,
    state_width: usize,
    port_width: usize,
    states: Vec<f64>,
    ports: Vec<f64>,
    branches: Branches,
}

impl Trajectory {
    /// A run that starts at time zero, from row-major states and ports.
    ///
    /// # Panics
    /// If there is no sample, or the states and ports do not fill the same number of rows.
    pub fn new(
        label: impl Into<String>,
        step: f64,
        state_width: usize,
        states: Vec<f64>,
        ports: Vec<f64>,
    ) -> Self {
        let rows = states.len() / state_width;
        assert!(rows > 0 && states.len() == rows * state_width, "the states fill whole rows");
        assert!(ports.len().is_multiple_of(rows), "the ports fill as many rows as the states");
        let (label, port_width) = (label.into(), ports.len() / rows);
        Self {
            label,
            first_sample: 0,
            start_time: 0.0,
            step,
            state_width,
            port_width,
            states,
            ports,
            branches: Vec::new(),
        }
    }

    /// The same samples as a piece of a logged run.
    pub fn placed(self, first_sample: usize, start_time: f64, branches: Branches) -> Self {
        Self { first_sample, start_time, branches, ..self }
    }

    /// The number of samples, at least 1.
    #[allow(clippy::len_without_is_empty, reason = "a trajectory is never empty")]
    pub fn len(&self) -> usize {
        self.states.len() / self.state_width
    }

    /// The log's own name for the run, or else its index.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The index, within the whole run, of this piece's first sample.
    pub fn first_sample(&self) -> usize {
        self.first_sample
    }

    /// The time of a sample on the log's clock, in s.
    pub fn time(&self, sample: usize) -> f64 {
        self.start_time + sample as f64 * self.step
    }

    /// The state at a sample.
    pub fn state(&self, sample: usize) -> &[f64] {
        &self.states[sample * self.state_width..][..self.state_width]
    }

    /// The ports from a sample until the next.
    pub fn ports(&self, sample: usize) -> &[f64] {
        &self.ports[sample * self.port_width..][..self.port_width]
    }

    /// The state at a sample, with the whole turns and quaternion signs that the log gave it.
    pub fn logged_state(&self, sample: usize) -> Vec<f64> {
        let mut state = self.state(sample).to_vec();
        for (branch, changes) in &self.branches {
            let passed = &changes[..changes.partition_point(|change| change.0 <= sample)];
            match (*branch, passed.last().map_or(0, |change| change.1)) {
                (_, 0) => {}
                (Branch::Turns(entry), turns) => state[entry] += f64::from(turns) * TAU,
                (Branch::Sign(entry), _) => {
                    state[entry..entry + 4].iter_mut().for_each(|q| *q = -*q)
                }
            }
        }
        state
    }

    /// The piece that holds a range of samples, which must not be empty.
    pub fn slice(&self, samples: Range<usize>) -> Self {
        let rows = |values: &[f64], width: usize| {
            values[samples.start * width..samples.end * width].to_vec()
        };
        let shifted = |(branch, changes): &(Branch, Vec<(usize, i32)>)| {
            let before = |end: usize| changes.partition_point(|change| change.0 < end);
            let kept = &changes[before(samples.start + 1).saturating_sub(1)..before(samples.end)];
            (*branch, kept.iter().map(|&(at, n)| (at.saturating_sub(samples.start), n)).collect())
        };
        Self {
            branches: self.branches.iter().map(shifted).collect(),
            label: self.label.clone(),
            first_sample: self.first_sample + samples.start,
            start_time: self.time(samples.start),
            states: rows(&self.states, self.state_width),
            ports: rows(&self.ports, self.port_width),
            ..*self
        }
    }
}
