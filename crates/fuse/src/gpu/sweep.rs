//! The dispatches of rollouts and their gradients, split so that they keep to the device's limits.

use std::ops::Range;

use super::draw::bind;
use super::kernels::{Binding, Kernel, NONE, Parameters, Quad, THREADS};
use super::program::Program;
use super::queue::Queue;
use super::sums::JOB_SUMS;
use super::table::Stage;
use super::{Draw, Gpu, GpuError};

/// The most instructions that one thread runs in a dispatch: 0.1 s at 25 ns each.
const LONGEST_THREAD: usize = 4_000_000;
/// WebGPU's default limit on the workgroups along one axis.
pub(super) const MOST_GROUPS: usize = 65_535;
/// The sums are shared among about this many threads, of which each takes a range of frames.
const SUMMING_THREADS: usize = 1 << 16;
/// A thread's sums have at least about so many terms, and at most so many.
const SUMMED_TERMS: Range<usize> = 32..8192;

/// A program on a device.
pub(super) struct Loaded {
    pub gpu: Gpu,
    pub program: Program,
    pub queue: Queue,
}

/// How much goes into one dispatch.
#[derive(Clone, Copy)]
pub(super) struct Split {
    /// For each member.
    pub samples: usize,
    pub steps: usize,
}

/// Rollouts whose data is bound, and that fit into a [`Split`]'s samples.
pub(super) struct Part<'a> {
    /// Member by member.
    pub picks: &'a [Quad],
    /// What each sample differentiates, if that is not the loss.
    pub aims: Option<&'a [Quad]>,
    pub members: usize,
    pub horizon: usize,
    /// The steps in a dispatch.
    pub stretch: usize,
    pub parameters: Parameters,
}

/// Where the sums of a backward sweep go.
#[derive(Clone, Copy)]
pub(super) enum Columns {
    /// Into the samples' own adjoints.
    OfEachSample,
    /// Into so many shares a member, after all adjoints. With `adds`, those already hold sums.
    Shared { shares: usize, adds: bool },
}

impl Loaded {
    pub fn new(gpu: &Gpu, program: Program) -> Result<Self, GpuError> {
        let mut queue = Queue::new(gpu, &program.sources)?;
        queue.reserve(Binding::Table, 4 * program.table.len())?;
        queue.write(Binding::Table, 0, &program.table)?;
        Ok(Self { gpu: gpu.clone(), program, queue })
    }

    /// Writes the start of each member's store, which is its weights and perhaps what follows them.
    pub fn store(&mut self, starts: &[&[f32]]) -> Result<(), GpuError> {
        let Self { program, queue, .. } = self;
        let pitch = program.store.len();
        if queue.reserve(Binding::Store, starts.len() * pitch)? {
            queue.write(Binding::Store, 0, &program.store.repeat(starts.len()))?;
        }
        let mut members = starts.iter().enumerate();
        members.try_for_each(|(member, start)| queue.write(Binding::Store, member * pitch, start))
    }

    pub fn prologue(&mut self, members: usize) -> Result<(), GpuError> {
        let Self { program, queue, .. } = self;
        levels(queue, &program.prologue, program.parameters(), members)
    }

    /// Runs on the adjoints of so many members or rows. Rows share one store.
    pub fn epilogue(&mut self, count: usize, share_a_store: bool) -> Result<(), GpuError> {
        let Self { program, queue, .. } = self;
        let store_pitch = if share_a_store { 0 } else { program.store.len() };
        let parameters = Parameters { goes_back: 1, store_pitch, ..program.parameters() };
        levels(queue, &program.epilogue, parameters, count)
    }

    /// The largest split of each member's rollouts, for which `uploaded` floats a sample are sent.
    pub fn split(
        &self,
        [members, samples, horizon]: [usize; 3],
        uploaded: usize,
    ) -> Result<Split, GpuError> {
        let Self { gpu, program, .. } = self;
        let (quads, tile) = (gpu.buffer_limit / 16 / members, program.shape.samples);
        let of_step = tile * program.frame.max(2 * program.outputs.div_ceil(4));
        // The sums take a turn for each use of a job in each step, and a few for their branches.
        let by_turns = gpu.turn_limit() / (program.turns + 2).max(4 * program.uses.most);
        let by_time = (LONGEST_THREAD / program.instructions.max(1)).max(1);
        let most_steps = (quads / of_step).min(by_turns).min(by_time);
        if most_steps == 0 {
            return Err(GpuError::TooLarge("the model's step"));
        }
        let steps = horizon.div_ceil(horizon.div_ceil(most_steps));
        let marks = tile * program.carried.div_ceil(4) * mark_count(horizon, steps);
        let by_work = (gpu.work_limit() / self.work(members * steps)) as usize;
        let tiles = (quads / (of_step * steps).max(2 * marks)).min(by_work.clamp(1, MOST_GROUPS));
        let most_samples = (tiles * tile).min(4 * quads / uploaded.max(1));
        if most_samples == 0 {
            return Err(GpuError::TooLarge("a single rollout"));
        }
        let even = samples.div_ceil(samples.div_ceil(most_samples)).next_multiple_of(tile);
        Ok(Split { samples: even.min(most_samples), steps })
    }

    /// The instructions of all threads for so many steps of a tile.
    fn work(&self, steps: usize) -> f64 {
        let Program { shape, instructions, .. } = self.program;
        (steps * shape.samples * shape.lanes) as f64 * instructions as f64
    }

    /// Each member's outputs, row-major `[samples, horizon, outputs]`.
    pub fn outputs(&mut self, members: usize, draw: Draw) -> Result<Vec<Vec<f32>>, GpuError> {
        draw.check(self.program.carried, self.program.inputs);
        let (samples, horizon) = (draw.samples(), draw.horizon());
        let split = self.split([members, samples, horizon], draw.upload_size())?;
        let (width, tile) = (self.program.outputs, self.program.shape.samples);
        let mut all = vec![vec![0.0; samples * horizon * width]; members];
        self.prologue(members)?;
        for chosen in ranges(samples, split.samples) {
            let picks = &bind(&mut self.queue, &[draw], chosen.clone())?.repeat(members);
            let parameters = Parameters { shows_outputs: 1, ..self.parameters_of(&draw) };
            let part =
                Part { picks, aims: None, members, horizon, stretch: split.steps, parameters };
            let (tiles, step_floats) = (chosen.len().div_ceil(tile), 4 * tile * width.div_ceil(4));
            for (index, steps) in ranges(horizon, split.steps).enumerate() {
                self.rollout(&part, index, false)?;
                let floats = 0..members * tiles * steps.len() * step_floats;
                let found = self.queue.read(Binding::Found, &[floats])?;
                for (at, values) in found.chunks(step_floats).enumerate() {
                    let (step, tile_index) = (steps.start + at % steps.len(), at / steps.len());
                    let first = chosen.start + tile_index % tiles * tile;
                    for (own, sample) in (first..chosen.end).take(tile).enumerate() {
                        let row = &mut all[tile_index / tiles][(sample * horizon + step) * width..];
                        for (column, output) in row[..width].iter_mut().enumerate() {
                            *output = values[4 * (column / 4 * tile + own) + column % 4];
                        }
                    }
                }
            }
        }
        Ok(all)
    }

    fn parameters_of(&self, draw: &Draw) -> Parameters {
        let [first_weight, other_weight] = draw.step_weights().unwrap_or_default();
        Parameters {
            weighs_steps: usize::from(draw.step_weights().is_some()),
            first_weight,
            other_weight,
            seed: (draw.samples() as f32).recip(),
            ..self.program.parameters()
        }
    }

    /// Leaves each member's gradient and loss among its adjoints. The draws differ only in their
    /// samples' values.
    pub fn gradient(&mut self, draws: &[Draw]) -> Result<(), GpuError> {
        let form = |draw: &Draw| (draw.samples(), draw.horizon(), draw.step_weights());
        for draw in draws {
            draw.check(self.program.carried, self.program.inputs);
            assert!(form(draw) == form(&draws[0]), "the members' batches must have one form");
        }
        let (members, (samples, horizon, _)) = (draws.len(), form(&draws[0]));
        let split = self.split([members, samples, horizon], draws[0].upload_size())?;
        let Program { shape, jobs, uses, adjoints, .. } = self.program;
        let (frames, sums) =
            (split.samples.div_ceil(shape.samples) * split.steps, self.program.sums());
        let shares = (SUMMING_THREADS / (jobs * shape.samples))
            .min(frames * uses.total / jobs / SUMMED_TERMS.start)
            .max((frames * uses.most).div_ceil(SUMMED_TERMS.end))
            .min(frames);
        let columns = shares * shape.samples;
        self.queue.reserve(Binding::Sums, members * (adjoints + columns * sums))?;

        self.prologue(members)?;
        for chosen in ranges(samples, split.samples) {
            let (adds, parameters) = (chosen.start > 0, self.parameters_of(&draws[0]));
            let picks = &bind(&mut self.queue, draws, chosen)?;
            let part =
                Part { picks, aims: None, members, horizon, stretch: split.steps, parameters };
            self.sweep(&part, Columns::Shared { shares, adds })?;
        }
        // A thread adds up about sixteen columns of a quad, unless sixteen threads share more.
        let slices = columns.div_ceil(16).next_power_of_two().min(16);
        let parameters = Parameters {
            count: columns,
            slices,
            columns_first: members * adjoints,
            column_pitch: sums,
            ..self.program.parameters()
        };
        let groups = (sums / 4).div_ceil(THREADS / slices);
        self.queue.dispatch(Kernel::Total, parameters, [groups, 1, members], 0.0)?;
        self.epilogue(members, false)
    }

    /// Goes forward and back, and sums. Only one stretch's frames are kept, so all stretches but
    /// the last are rolled out twice.
    pub fn sweep(&mut self, part: &Part, columns: Columns) -> Result<(), GpuError> {
        let stretches: Vec<_> = ranges(part.horizon, part.stretch).collect();
        (0..stretches.len() - 1).try_for_each(|index| self.rollout(part, index, false))?;
        for (index, steps) in stretches.iter().enumerate().rev() {
            self.rollout(part, index, true)?;
            let Program { shape, jobs, uses, adjoints, .. } = self.program;
            let tiles = (part.picks.len() / part.members).div_ceil(shape.samples);
            let (shares, adds, columns_first, column_pitch) = match columns {
                Columns::OfEachSample => (tiles, false, 0, adjoints),
                Columns::Shared { shares, adds } => {
                    (shares, adds, part.members * adjoints, self.program.sums())
                }
            };
            let parameters = Parameters {
                tiles,
                steps: steps.len(),
                count: jobs,
                span: (tiles * steps.len()).div_ceil(shares),
                adds: usize::from(adds || steps.end < part.horizon),
                columns_first,
                column_pitch,
                ..part.parameters
            };
            let grid = [(jobs * shape.samples).div_ceil(THREADS), shares, part.members];
            let work = (part.picks.len() * steps.len()) as f64 * (JOB_SUMS * uses.total) as f64;
            self.queue.dispatch(Kernel::Reduce, parameters, grid, work)?;
        }
        Ok(())
    }

    /// The floats at the start of the binding `Found` that a part's rollouts write to.
    fn found_floats(&self, part: &Part) -> [usize; 2] {
        let Program { shape, carried, outputs, .. } = self.program;
        let samples =
            (part.picks.len() / part.members).next_multiple_of(shape.samples) * part.members;
        let shown = part.parameters.shows_outputs * part.stretch * outputs.div_ceil(4);
        let marks = mark_count(part.horizon, part.stretch) * carried.div_ceil(4);
        [shown, marks].map(|quads| 4 * samples * quads)
    }

    /// One stretch. Mark `2 i` holds the state before stretch `i`, and the next mark its adjoint.
    fn rollout(&mut self, part: &Part, index: usize, goes_back: bool) -> Result<(), GpuError> {
        let Program { shape, frame, .. } = self.program;
        let samples = part.picks.len() / part.members;
        let (tiles, [shown, marks]) = (samples.div_ceil(shape.samples), self.found_floats(part));
        let frames = part.members * tiles * shape.samples * part.stretch;
        self.queue.reserve(Binding::Frames, 4 * frames * frame)?;
        self.queue.reserve(Binding::Found, shown + marks)?;

        let first_step = index * part.stretch;
        let steps = part.stretch.min(part.horizon - first_step);
        let before = |mark: usize| if index > 0 { 2 * index + mark } else { NONE };
        let after = |mark: usize| {
            if first_step + steps < part.horizon { 2 * index + 2 + mark } else { NONE }
        };
        let parameters = Parameters {
            samples,
            tiles,
            picks: self.queue.pick(part.picks.iter().copied()),
            aims: part.aims.map_or(NONE, |aims| self.queue.pick(aims.iter().copied())),
            first_step,
            steps,
            marks: shown / 4,
            mark_count: mark_count(part.horizon, part.stretch),
            state_from: before(0),
            state_to: after(0),
            adjoint_from: after(1),
            adjoint_to: before(1),
            ..part.parameters
        };
        let work = self.work(part.members * tiles * steps);
        let passes = &[Kernel::Forward, Kernel::Backward][..1 + usize::from(goes_back)];
        self.queue.dispatch_all(passes, parameters, [tiles, 1, part.members], work)
    }
}

fn mark_count(horizon: usize, stretch: usize) -> usize {
    if stretch < horizon { 2 * horizon.div_ceil(stretch) } else { 0 }
}

fn levels(
    queue: &mut Queue,
    stages: &[Stage],
    shared: Parameters,
    count: usize,
) -> Result<(), GpuError> {
    stages.iter().try_for_each(|&Stage { first, levels, groups, items }| {
        let parameters = Parameters { first, count: levels, ..shared };
        let work = (count * items) as f64 * 50.0;
        queue.dispatch(Kernel::Levels, parameters, [groups, 1, count], work)
    })
}

/// `0..count` in parts of up to `size`.
fn ranges(count: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(size).map(move |first| first..count.min(first + size))
}
