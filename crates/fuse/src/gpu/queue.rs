//! A program's buffers, and the dispatches that wait to be submitted together.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc;

use burn::tensor::wgpu::wgpu;
use rayon::prelude::*;

use super::device::refusal;
use super::kernels::{Binding, Kernel, Parameters, Pipeline, Quad};
use super::{Gpu, GpuError};

/// The words from one dispatch's parameters to the next, which is WebGPU's default alignment.
const PARAMETER_WORDS: usize = 64;
/// A submission is made once it has this many dispatches.
const ENOUGH_DISPATCHES: usize = 96;
/// The host waits when it is this many submissions ahead, so that a job can be stopped soon.
const MOST_IN_FLIGHT: usize = 3;

pub(super) struct Queue {
    gpu: Gpu,
    /// The kernels `Forward` and, if there is one, `Backward`.
    passes: Vec<Pipeline>,
    /// By binding.
    buffers: [wgpu::Buffer; Binding::Found as usize + 1],
    groups: [Option<wgpu::BindGroup>; Kernel::COUNT],
    /// What the next submission holds.
    dispatches: Vec<(Kernel, [usize; 3])>,
    parameters: Vec<u32>,
    picks: Vec<Quad>,
    work: f64,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
}

impl Queue {
    pub fn new(gpu: &Gpu, pass_sources: &[String]) -> Result<Self, GpuError> {
        gpu.guarded(|| Self {
            gpu: gpu.clone(),
            passes: ([Kernel::Forward, Kernel::Backward].par_iter().zip(pass_sources))
                .map(|(&kernel, source)| Pipeline::new(&gpu.raw, kernel, source))
                .collect(),
            buffers: std::array::from_fn(|_| gpu.buffer_for(0, wgpu::BufferUsages::STORAGE)),
            groups: Default::default(),
            dispatches: Vec::new(),
            parameters: Vec::new(),
            picks: Vec::new(),
            work: 0.0,
            in_flight: VecDeque::new(),
        })
    }

    /// Later dispatches use this buffer.
    pub fn bind(&mut self, binding: Binding, buffer: &wgpu::Buffer) -> Result<(), GpuError> {
        if self.buffers[binding as usize] != *buffer {
            self.submit()?;
            self.replace(binding as usize, buffer.clone());
        }
        Ok(())
    }

    fn replace(&mut self, binding: usize, buffer: wgpu::Buffer) {
        self.buffers[binding] = buffer;
        self.groups = Default::default();
    }

    /// Makes room for so many floats. If the buffer has to grow, its contents are lost and the
    /// result is true.
    pub fn reserve(&mut self, binding: Binding, floats: usize) -> Result<bool, GpuError> {
        let buffer = &self.buffers[binding as usize];
        let grows =
            buffer.size() < 4 * floats as u64 || buffer.usage() == wgpu::BufferUsages::STORAGE;
        if grows {
            self.bind(binding, &self.gpu.buffer(4 * floats)?)?;
        }
        Ok(grows)
    }

    /// Writes from the word `first` on, after all earlier dispatches.
    pub fn write<T: bytemuck::Pod>(
        &mut self,
        binding: Binding,
        first: usize,
        values: &[T],
    ) -> Result<(), GpuError> {
        self.submit()?;
        let (buffer, bytes) = (&self.buffers[binding as usize], bytemuck::cast_slice(values));
        self.gpu.guarded(|| self.gpu.queue.write_buffer(buffer, 4 * first as u64, bytes))
    }

    /// Binds new data, in a buffer of its own, since the one that is bound may be a series'.
    pub fn upload_data(&mut self, values: &[f32]) -> Result<(), GpuError> {
        self.bind(Binding::Data, &self.gpu.buffer(size_of_val(values))?)?;
        self.write(Binding::Data, 0, values)
    }

    /// Adds quads to the binding `Picks` for the very next dispatch, and gives the first's place.
    pub fn pick(&mut self, quads: impl IntoIterator<Item = Quad>) -> usize {
        let first = self.picks.len();
        self.picks.extend(quads);
        first
    }

    /// Queues a dispatch on a grid of workgroups. `work` is about the instructions of all its threads.
    pub fn dispatch(
        &mut self,
        kernel: Kernel,
        parameters: Parameters,
        grid: [usize; 3],
        work: f64,
    ) -> Result<(), GpuError> {
        self.dispatch_all(&[kernel], parameters, grid, work)
    }

    /// The same for several kernels, which go into one submission and so can share their picks.
    pub fn dispatch_all(
        &mut self,
        kernels: &[Kernel],
        parameters: Parameters,
        grid: [usize; 3],
        work: f64,
    ) -> Result<(), GpuError> {
        for &kernel in kernels {
            self.dispatches.push((kernel, grid));
            self.parameters.extend(parameters.words());
            self.parameters.resize(self.dispatches.len() * PARAMETER_WORDS, 0);
        }
        self.work += work;
        if self.dispatches.len() >= ENOUGH_DISPATCHES || 4.0 * self.work > self.gpu.work_limit() {
            self.submit()?;
        }
        Ok(())
    }

    fn submit(&mut self) -> Result<(), GpuError> {
        if self.dispatches.is_empty() {
            return Ok(());
        }
        let gpu = self.gpu.clone();
        let submission = gpu.guarded(|| gpu.queue.submit([self.encode()]));
        gpu.count_dispatches(self.dispatches.len());
        self.dispatches.clear();
        self.parameters.clear();
        self.picks.clear();
        self.work = 0.0;
        self.in_flight.push_back(submission?);
        // A software driver would block in the next submission anyway.
        if self.in_flight.len() > MOST_IN_FLIGHT || gpu.is_software() {
            gpu.wait(&self.in_flight.pop_front().expect("some are in flight"))?;
        }
        Ok(())
    }

    /// Uploads the parameters and the picks, and records the dispatches.
    fn encode(&mut self) -> wgpu::CommandBuffer {
        use wgpu::BufferUsages as Usages;
        let usage = Usages::STORAGE | Usages::COPY_DST;
        let uploads = [
            (0, size_of_val(&self.parameters[..])),
            (Binding::Picks as usize, size_of_val(&self.picks[..])),
        ];
        for (binding, bytes) in uploads {
            if self.buffers[binding].size() < bytes as u64 || self.buffers[binding].usage() != usage
            {
                self.replace(binding, self.gpu.buffer_for(2 * bytes, usage));
            }
        }
        let Self { gpu, passes, buffers, groups, .. } = self;
        gpu.queue.write_buffer(&buffers[0], 0, bytemuck::cast_slice(&self.parameters));
        gpu.queue.write_buffer(
            &buffers[Binding::Picks as usize],
            0,
            bytemuck::cast_slice(&self.picks),
        );

        let mut encoder = gpu.raw.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (index, &(kernel, grid)) in self.dispatches.iter().enumerate() {
            let pipeline =
                passes.get(kernel as usize).unwrap_or_else(|| gpu.kernels.get(&gpu.raw, kernel));
            let group = groups[kernel as usize]
                .get_or_insert_with(|| group(gpu, kernel, pipeline, buffers));
            let [x, y, z] = grid.map(|count| count as u32);
            pass.set_pipeline(&pipeline.compute);
            pass.set_bind_group(0, &*group, &[(4 * PARAMETER_WORDS * index) as u32]);
            pass.dispatch_workgroups(x, y, z);
        }
        drop(pass);
        encoder.finish()
    }

    /// Waits for all dispatches, and gives some ranges of a buffer's floats, one after the other.
    pub fn read(
        &mut self,
        binding: Binding,
        ranges: &[Range<usize>],
    ) -> Result<Vec<f32>, GpuError> {
        use wgpu::BufferUsages as Usages;
        self.submit()?;
        let (gpu, floats) = (&self.gpu, ranges.iter().map(Range::len).sum::<usize>());
        let (mapped, receiver) = mpsc::channel();
        let (copy, submission) = gpu.guarded(|| {
            let copy = gpu.buffer_for(4 * floats, Usages::MAP_READ | Usages::COPY_DST);
            let (mut encoder, mut done) = (gpu.raw.create_command_encoder(&Default::default()), 0);
            for range in ranges {
                let (first, bytes) = (4 * range.start as u64, 4 * range.len() as u64);
                encoder.copy_buffer_to_buffer(
                    &self.buffers[binding as usize],
                    first,
                    &copy,
                    done,
                    bytes,
                );
                done += bytes;
            }
            encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., move |result| {
                // Nobody listens any more if the device has failed.
                mapped.send(result).ok();
            });
            let submission = gpu.queue.submit([encoder.finish()]);
            (copy, submission)
        })?;
        gpu.wait(&submission)?;
        self.in_flight.clear();
        let failed = |cause: &dyn std::fmt::Display| GpuError::Failed(refusal(cause));
        receiver.recv().map_err(|cause| failed(&cause))?.map_err(|cause| failed(&cause))?;
        let view = copy.get_mapped_range(..).map_err(|cause| failed(&cause))?;
        Ok(bytemuck::pod_collect_to_vec(&view[..4 * floats]))
    }
}

fn group(
    gpu: &Gpu,
    kernel: Kernel,
    pipeline: &Pipeline,
    buffers: &[wgpu::Buffer],
) -> wgpu::BindGroup {
    let size = wgpu::BufferSize::new(4 * PARAMETER_WORDS as u64);
    let parameters = wgpu::BufferBinding { buffer: &buffers[0], offset: 0, size };
    let mut entries = vec![wgpu::BindGroupEntry {
        binding: 0,
        resource: wgpu::BindingResource::Buffer(parameters),
    }];
    entries.extend(kernel.bindings().concat().into_iter().map(|binding| wgpu::BindGroupEntry {
        binding: binding as u32,
        resource: buffers[binding as usize].as_entire_binding(),
    }));
    let layout = &pipeline.layout;
    gpu.raw.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}
