//! Launches the kernels for a batch, in as many parts as the device's limits need.

use std::ops::Range;

use super::device::Buffer;
use super::kernels::batch::{FROM_DATA, FROM_LAST, FROM_MARK, JOBS, collect, gather, reduce};
use super::kernels::interpret::interpret;
use super::kernels::{LANES, LayoutLaunch, THREADS};
use super::program::{Program, Routine};
use super::{Draw, Gpu, GpuError};

/// The most turns of all workgroups together in one dispatch. At half a microsecond a turn and
/// eight workgroups at a time, which is a weak GPU, that is a quarter of a 2 s display watchdog.
const DISPATCH_TURNS: usize = 1 << 23;
/// WebGPU's limit on the workgroups of a dispatch.
const MAX_GROUPS: usize = 65_535;
/// A rollout is cut into stretches before fewer tiles than this run side by side.
const LEAST_TILES: usize = 32;

/// A program on the device.
pub(super) struct Loaded {
    pub gpu: Gpu,
    pub program: Program,
    code: Buffer,
    /// A bound on one thread's turns in a step, in any kernel.
    turns: usize,
}

/// The frames for as many tiles and steps as one dispatch takes.
///
/// A tile has a frame for each step of a stretch and one after it, and then a mark for each
/// stretch: its start values, from which the backward sweep computes the stretch again.
struct Frames {
    buffer: Buffer,
    tiles: usize,
    span: usize,
    pitch: usize,
}

impl Loaded {
    pub fn new(gpu: &Gpu, mut program: Program) -> Result<Self, GpuError> {
        let Program { prologue, forward, backward, epilogue, .. } = &program;
        let turns = 16 + forward.turns + backward.turns + program.frame as usize / THREADS;
        let longest = [turns, prologue.turns, epilogue.turns, program.weights / (THREADS / 2)];
        let scratch = program.scratch * prologue.groups.max(epilogue.groups);
        let sizes = [16 * program.code.len(), 4 * program.uniforms.len(), 16 * scratch as usize];
        if longest.iter().any(|&turns| turns > gpu.turn_limit())
            || sizes.iter().any(|&bytes| bytes > gpu.buffer_limit)
            || program.jobs[1] as usize > JOBS * MAX_GROUPS
        {
            return Err(GpuError::TooLarge("the model"));
        }
        let code = gpu.upload(&std::mem::take(&mut program.code));
        Ok(Self { gpu: gpu.clone(), program, code, turns })
    }

    /// New uniforms that start with `weights`.
    pub fn uniforms(&self, weights: &[f32]) -> Buffer {
        assert_eq!(weights.len(), self.program.weights, "the number of weights");
        self.gpu.upload(&[weights, &self.program.uniforms[weights.len()..]].concat())
    }

    /// The output of every step, row-major `[samples, horizon, outputs]`.
    pub fn outputs(&self, uniforms: &Buffer, draw: &Draw) -> Result<Vec<f32>, GpuError> {
        let (Program { carried, inputs, outputs, .. }, gpu) = (&self.program, &self.gpu);
        let (frames, horizon) = (self.frames(draw)?, draw.horizon());
        let mut all = vec![0.0; draw.samples() * horizon * outputs];
        self.uniform_work(uniforms, self.program.prologue);
        for samples in cut(draw.samples(), frames.tiles * LANES) {
            let tiles = samples.len().div_ceil(LANES);
            for steps in cut(horizon, frames.span) {
                self.stretch(uniforms, &frames, draw, &samples, &steps, false, false);
                let each = steps.len() * outputs;
                let (found, (count, shape)) = (gpu.empty(tiles * LANES * each), gpu.grid(tiles));
                // SAFETY: the frames and `found` hold these tiles and steps.
                unsafe {
                    collect::launch_unchecked(
                        &gpu.client,
                        count,
                        shape,
                        frames.buffer.arg(4),
                        found.arg(1),
                        self.layout(&frames, &steps),
                        carried + inputs + 1,
                        *outputs,
                    );
                }
                for (sample, found) in samples.clone().zip(gpu.read(found)?.chunks(each.max(1))) {
                    let first = (sample * horizon + steps.start) * outputs;
                    all[first..first + each].copy_from_slice(&found[..each]);
                }
            }
        }
        Ok(all)
    }

    /// Queues the work that leaves the gradient and the loss among the uniforms.
    pub fn gradient(&self, uniforms: &Buffer, draw: &Draw) -> Result<(), GpuError> {
        let (frames, gpu) = (self.frames(draw)?, &self.gpu);
        let [first_job, jobs, first_sum] = self.program.jobs.map(|number| number as usize);
        self.uniform_work(uniforms, self.program.prologue);
        for samples in cut(draw.samples(), frames.tiles * LANES) {
            let stretches: Vec<_> = cut(draw.horizon(), frames.span).collect();
            for steps in &stretches[..stretches.len() - 1] {
                self.stretch(uniforms, &frames, draw, &samples, steps, false, false);
            }
            for steps in stretches.iter().rev() {
                let again = steps.end < draw.horizon();
                self.stretch(uniforms, &frames, draw, &samples, steps, again, true);
                let (count, shape) = gpu.grid(jobs.div_ceil(JOBS));
                // SAFETY: the compiler made the jobs for these frames and uniforms.
                unsafe {
                    reduce::launch_unchecked(
                        &gpu.client,
                        count,
                        shape,
                        self.code.arg(4),
                        frames.buffer.arg(4),
                        uniforms.arg(1),
                        self.layout(&frames, steps),
                        samples.len().div_ceil(LANES),
                        first_job,
                        jobs,
                        first_sum,
                        u32::from(again || samples.start > 0),
                    );
                }
            }
        }
        self.uniform_work(uniforms, self.program.epilogue);
        Ok(())
    }

    fn frames(&self, draw: &Draw) -> Result<Frames, GpuError> {
        self.gpu.check()?;
        draw.check(self.program.carried, self.program.inputs);
        let (frame, slots) = (self.program.frame as usize, self.gpu.buffer_limit / 16);
        let (tiles, horizon) = (draw.samples().div_ceil(LANES), draw.horizon());
        let roomy = (slots / tiles.min(LEAST_TILES) / frame).saturating_sub(2);
        let longest = roomy.min(self.gpu.turn_limit() / self.turns).max(1);
        let stretches = horizon.div_ceil(longest);
        let span = horizon.div_ceil(stretches);
        let pitch = (span + 1) * frame + stretches * self.program.carried;
        let most = (slots / pitch).min(DISPATCH_TURNS / (span * self.turns)).min(MAX_GROUPS);
        if most == 0 {
            return Err(GpuError::TooLarge("the horizon"));
        }
        let tiles = tiles.div_ceil(tiles.div_ceil(most));
        Ok(Frames { buffer: self.gpu.empty(4 * tiles * pitch), tiles, span, pitch })
    }

    fn layout(&self, frames: &Frames, steps: &Range<usize>) -> LayoutLaunch {
        LayoutLaunch::new(self.program.frame as usize, frames.pitch, steps.len())
    }

    /// Takes some samples through some steps, for the first time or `again`, and perhaps `back`.
    #[allow(clippy::too_many_arguments)]
    fn stretch(
        &self,
        uniforms: &Buffer,
        frames: &Frames,
        draw: &Draw,
        samples: &Range<usize>,
        steps: &Range<usize>,
        again: bool,
        back: bool,
    ) {
        let (Program { carried, inputs, outputs, .. }, gpu) = (&self.program, &self.gpu);
        let (data, picks) = draw.part(gpu, [*carried, *inputs], samples, steps);
        let (tiles, frame) = (samples.len().div_ceil(LANES), self.program.frame as usize);
        let start = if steps.start == 0 { FROM_DATA } else { FROM_LAST };
        let weights = draw.step_weights();
        let [first, other] = weights.unwrap_or_default();
        let (count, shape) = gpu.grid(tiles);
        // SAFETY: `Draw::check` has seen that the picks lie in the data, and the frames hold
        // these tiles and steps.
        unsafe {
            gather::launch_unchecked(
                &gpu.client,
                count,
                shape,
                data.arg(1),
                picks.arg(4),
                frames.buffer.arg(4),
                self.layout(frames, steps),
                *carried,
                *inputs,
                *outputs,
                samples.len(),
                if again { FROM_MARK } else { start },
                frames.span * frame,
                (frames.span + 1) * frame + steps.start / frames.span * carried,
                u32::from(weights.is_some()),
                if steps.start == 0 { first } else { other },
                other,
                (draw.samples() as f32).recip(),
            );
        }
        let routines = [self.program.forward, self.program.backward];
        let passes = steps.len() * (1 + usize::from(back));
        let layout = self.layout(frames, steps);
        self.interpret(uniforms, &frames.buffer, layout, tiles, passes, routines);
    }

    fn uniform_work(&self, uniforms: &Buffer, routine: Routine) {
        let (groups, pitch) = (routine.groups as usize, self.program.scratch as usize);
        if groups > 0 {
            let (scratch, layout) =
                (self.gpu.empty(4 * groups * pitch), LayoutLaunch::new(0, pitch, 1));
            self.interpret(uniforms, &scratch, layout, groups, 1, [routine; 2]);
        }
    }

    fn interpret(
        &self,
        uniforms: &Buffer,
        frames: &Buffer,
        layout: LayoutLaunch,
        groups: usize,
        passes: usize,
        [forward, backward]: [Routine; 2],
    ) {
        let (count, shape) = self.gpu.grid(groups);
        // SAFETY: the compiler made every address in the code for these uniforms and frames, and
        // the kernel bounds the index of a look-up.
        unsafe {
            interpret::launch_unchecked(
                &self.gpu.client,
                count,
                shape,
                self.code.arg(4),
                uniforms.arg(1),
                frames.arg(4),
                layout,
                passes,
                forward.first as usize,
                forward.rows as usize,
                backward.first as usize,
                backward.rows as usize,
                if forward.groups > 1 { forward.rows as usize } else { 0 },
                u32::from(forward.spills || backward.spills),
            );
        }
    }
}

/// `0..count` in pieces of `length`.
fn cut(count: usize, length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(length).map(move |first| first..count.min(first + length))
}
