//! The device, its limits and its failures.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use burn::tensor::wgpu::{WgpuSetup, wgpu};
use burn::tensor::{Device, DeviceKind};

use super::kernels::Library;
use crate::FuseError;

/// No buffer is larger than this, whatever the device allows: on a GPU with memory of its own, and
/// on any other.
const LARGEST_BUFFER: [u64; 2] = [1 << 30, 256 << 20];
/// The instructions, over all threads, that go into one submission on those two. The slowest GPUs
/// of each kind need about 0.1 s for them, and Intel's driver resets a GPU after 0.64 s.
const LARGEST_WORK: [f64; 2] = [5e10, 8e9];

/// Why the GPU gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GpuError {
    /// There is no adapter, or it would not open.
    #[error("no GPU adapter was found ({0})")]
    Unavailable(String),
    /// The device was lost or ran out of memory. It stays unusable in this process.
    #[error("the GPU failed: {0}")]
    Failed(String),
    /// The part that is named is over the device's limits, and cannot be split.
    #[error("{0} is too large for the GPU")]
    TooLarge(&'static str),
    /// The GPU and the CPU differ on three samples.
    #[error("the GPU's {0} differs from the CPU's by {1:.1e} of its size")]
    Mismatch(&'static str, f64),
    /// The recurrence cannot be fused.
    #[error(transparent)]
    Fuse(#[from] FuseError),
}

/// A wgpu device that fused programs run on. Clones share it.
#[derive(Clone)]
pub struct Gpu {
    pub(super) raw: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) kernels: Arc<Library>,
    device: Device,
    adapter: Arc<wgpu::AdapterInfo>,
    pub(super) buffer_limit: usize,
    failure: Arc<OnceLock<String>>,
    dispatches: Arc<AtomicUsize>,
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Gpu").field(&self.name()).finish()
    }
}

impl Gpu {
    /// The system's most capable adapter, which is opened once in a process. An application that
    /// wants to share its own wgpu device calls [`new`](Self::new) instead.
    ///
    /// # Errors
    /// [`GpuError::Unavailable`] if the system has no adapter, or it would not open.
    pub fn open() -> Result<Self, GpuError> {
        static OPENED: OnceLock<Result<Gpu, String>> = OnceLock::new();
        let open = || {
            let (device, setup) =
                (Device::wgpu(DeviceKind::DefaultDevice), super::adapter::open()?);
            Self::new(&device, &setup).map_err(|cause| cause.to_string())
        };
        OPENED.get_or_init(open).clone().map_err(GpuError::Unavailable)
    }

    /// Runs on a device that burn has opened with `setup`. Takes over its handlers for errors and
    /// for loss, since those in place would panic when memory runs out.
    pub fn new(device: &Device, setup: &WgpuSetup) -> Result<Self, GpuError> {
        let device = device.clone().without_autodiff();
        let failure = Arc::new(OnceLock::new());
        let (on_loss, on_error) = (failure.clone(), failure.clone());
        setup.device.set_device_lost_callback(move |reason, message| {
            let cause = if message.is_empty() { format!("{reason:?}") } else { message };
            on_loss.get_or_init(|| format!("the device was lost ({cause})"));
        });
        setup.device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| match error {
                wgpu::Error::OutOfMemory { .. } => "it ran out of memory".into(),
                error => refusal(error),
            });
        }));
        let adapter = Arc::new(setup.adapter.get_info());
        let limits = setup.device.limits();
        if limits.max_compute_invocations_per_workgroup < 256 {
            return Err(GpuError::Unavailable(format!("{} has no compute shaders", adapter.name)));
        }
        let largest = LARGEST_BUFFER[usize::from(!is_discrete(&adapter))];
        let allowed = limits.max_buffer_size.min(limits.max_storage_buffer_binding_size);
        Ok(Self {
            raw: setup.device.clone(),
            queue: setup.queue.clone(),
            kernels: Arc::default(),
            device,
            adapter,
            buffer_limit: allowed.min(largest) as usize,
            failure,
            dispatches: Arc::default(),
        })
    }

    /// The same device with no buffer for data or rollouts over `bytes`, and its own count of
    /// dispatches. Work that needs more memory is split into more dispatches.
    pub fn with_buffer_limit(self, bytes: usize) -> Self {
        Self { buffer_limit: self.buffer_limit.min(bytes), dispatches: Arc::default(), ..self }
    }

    /// The bytes in the largest of those buffers.
    pub fn buffer_limit(&self) -> usize {
        self.buffer_limit
    }

    /// The device, for eager operations.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The adapter and its graphics interface.
    pub fn name(&self) -> String {
        format!("{} on {:?}", self.adapter.name, self.adapter.backend)
    }

    /// Whether the adapter is a driver that runs on the CPU.
    pub fn is_software(&self) -> bool {
        self.adapter.device_type == wgpu::DeviceType::Cpu
    }

    /// The kernels that fused programs have launched so far.
    pub fn dispatches(&self) -> usize {
        self.dispatches.load(Ordering::Relaxed)
    }

    /// Whether the driver takes far too long to compile a shader whose loops it can unroll.
    pub(super) fn keeps_loops(&self) -> bool {
        self.is_software()
    }

    /// The most turns through its loops that one thread may take in a dispatch.
    pub(super) fn turn_limit(&self) -> usize {
        // Mesa's software driver silently ends every loop after 65,535 turns in all.
        if self.is_software() { 60_000 } else { usize::MAX }
    }

    /// The most instructions in a submission, over all threads.
    pub(super) fn work_limit(&self) -> f64 {
        LARGEST_WORK[usize::from(!is_discrete(&self.adapter))]
    }

    pub(super) fn count_dispatches(&self, count: usize) {
        self.dispatches.fetch_add(count, Ordering::Relaxed);
    }

    /// A storage buffer, unless the device allows none so large.
    pub(super) fn buffer(&self, bytes: usize) -> Result<wgpu::Buffer, GpuError> {
        use wgpu::BufferUsages as Usages;
        let limits = self.raw.limits();
        if bytes as u64 > limits.max_buffer_size.min(limits.max_storage_buffer_binding_size) {
            return Err(GpuError::TooLarge("the model"));
        }
        Ok(self.buffer_for(bytes, Usages::STORAGE | Usages::COPY_SRC | Usages::COPY_DST))
    }

    pub(super) fn buffer_for(&self, bytes: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let size = bytes.max(1).next_multiple_of(16) as u64;
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.raw.create_buffer(&descriptor)
    }

    /// Makes calls to wgpu, parts of which panic on a lost device.
    pub(super) fn guarded<T>(&self, calls: impl FnOnce() -> T) -> Result<T, GpuError> {
        self.check()?;
        let result = catch_unwind(AssertUnwindSafe(calls));
        self.check()?;
        result.map_err(|_| GpuError::Failed("its driver gave up".into()))
    }

    fn check(&self) -> Result<(), GpuError> {
        self.failure.get().map_or(Ok(()), |cause| Err(GpuError::Failed(cause.clone())))
    }

    /// Sleeps until a submission is done or the device is lost. There is no timeout, since wgpu
    /// panics if another thread's call ends the submission just as one runs out.
    pub(super) fn wait(&self, submission: &wgpu::SubmissionIndex) -> Result<(), GpuError> {
        let submission_index = Some(submission.clone());
        let result = self
            .guarded(|| self.raw.poll(wgpu::PollType::Wait { submission_index, timeout: None }))?;
        result.map(|_| ()).map_err(|cause| GpuError::Failed(refusal(cause)))
    }
}

fn is_discrete(adapter: &wgpu::AdapterInfo) -> bool {
    adapter.device_type == wgpu::DeviceType::DiscreteGpu
}

/// Calls on a lost device can fail before the loss itself is reported.
pub(super) fn refusal(error: impl fmt::Display) -> String {
    let text = error.to_string();
    let message = text.split("Backtrace:").next().unwrap_or_default();
    let line = message.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("the device was lost or refused a call ({line})")
}
