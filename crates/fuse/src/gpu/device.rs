//! The device, its limits and its buffers.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use burn::backend::DispatchDevice;
use burn::tensor::Device;
use burn::tensor::wgpu::{WgpuSetup, wgpu};
use cubecl::client::Client;
use cubecl::prelude::{BufferArg, CubeCount, CubeDim};
use cubecl::server::Handle;

use super::kernels::THREADS;
use crate::FuseError;

/// No buffer is larger than this, whatever the device allows.
const LARGEST_BUFFER: usize = 256 << 20;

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
    pub(super) client: Client,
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

/// Device memory, in words of four bytes.
#[derive(Clone)]
pub(super) struct Buffer {
    handle: Handle,
    words: usize,
}

impl Buffer {
    /// The buffer as a kernel's slice of elements that have `width` words each.
    pub fn arg(&self, width: usize) -> BufferArg {
        // SAFETY: the length is the one that the handle was allocated with.
        unsafe { BufferArg::from_raw_parts(self.handle.clone(), self.words / width) }
    }

    pub fn part(&self, words: std::ops::Range<usize>) -> Self {
        let handle = self.handle.clone().offset_start(4 * words.start as u64);
        Self { handle: handle.offset_end(4 * (self.words - words.end) as u64), words: words.len() }
    }
}

impl Gpu {
    /// The system's most capable adapter, which is opened once in a process. An application that
    /// has opened burn's wgpu device itself calls [`new`](Self::new) instead.
    ///
    /// # Errors
    /// [`GpuError::Unavailable`] if the system has no adapter, or it would not open.
    pub fn open() -> Result<Self, GpuError> {
        static OPENED: OnceLock<Result<Gpu, String>> = OnceLock::new();
        let open = || {
            #[cfg(target_os = "linux")]
            super::wayland::silence_if_headless();
            let opened = Device::wgpu_options().init_with_setup();
            let (device, setup) = opened.map_err(|cause| cause.to_string())?;
            Self::new(&device, &setup).map_err(|cause| cause.to_string())
        };
        OPENED.get_or_init(open).clone().map_err(GpuError::Unavailable)
    }

    /// Runs on a device that burn has opened with `setup`. Takes over its handlers for errors and
    /// for loss, since those in place would panic when memory runs out.
    pub fn new(device: &Device, setup: &WgpuSetup) -> Result<Self, GpuError> {
        let device = device.clone().without_autodiff();
        let DispatchDevice::Cube(cube) = device.as_dispatch() else {
            return Err(GpuError::Unavailable(format!("{device:?} is not a wgpu device")));
        };
        let failure = Arc::new(OnceLock::new());
        let (on_loss, on_error) = (failure.clone(), failure.clone());
        setup.device.set_device_lost_callback(move |reason, message| {
            let cause = if message.is_empty() { format!("{reason:?}") } else { message };
            on_loss.get_or_init(|| format!("the device was lost ({cause})"));
        });
        setup.device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| match error {
                wgpu::Error::OutOfMemory { .. } => "it ran out of memory".into(),
                // Calls on a lost device can fail before the loss itself is reported.
                error => format!("the device was lost or refused a call ({})", one_line(error)),
            });
        }));
        let client = cube.client();
        let buffer_limit = client.properties().memory.max_page_size.min(LARGEST_BUFFER as u64);
        let (adapter, dispatches) = (Arc::new(setup.adapter.get_info()), Arc::default());
        let buffer_limit = buffer_limit as usize;
        Ok(Self { client, device, adapter, buffer_limit, failure, dispatches })
    }

    /// The same device with no buffer over `bytes`, and its own count of dispatches. Work that
    /// needs more memory is split into more dispatches.
    pub fn with_buffer_limit(self, bytes: usize) -> Self {
        Self { buffer_limit: self.buffer_limit.min(bytes), dispatches: Arc::default(), ..self }
    }

    /// The bytes in the largest buffer.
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

    /// The most turns through its loops that one thread may take in a dispatch.
    pub(super) fn turn_limit(&self) -> usize {
        // Mesa's software driver silently ends every loop after 65,535 turns in all.
        if self.is_software() { 60_000 } else { 1 << 18 }
    }

    /// Counts a dispatch, and gives its shape.
    pub(super) fn grid(&self, groups: usize) -> (CubeCount, CubeDim) {
        self.dispatches.fetch_add(1, Ordering::Relaxed);
        (CubeCount::Static(groups as u32, 1, 1), CubeDim::new_1d(THREADS as u32))
    }

    pub(super) fn empty(&self, words: usize) -> Buffer {
        let words = words.max(4);
        Buffer { handle: self.client.empty(4 * words), words }
    }

    pub(super) fn upload<T: bytemuck::Pod>(&self, values: &[T]) -> Buffer {
        match bytemuck::cast_slice(values) {
            [] => self.empty(0),
            bytes => {
                Buffer { handle: self.client.create_from_slice(bytes), words: bytes.len() / 4 }
            }
        }
    }

    pub(super) fn check(&self) -> Result<(), GpuError> {
        self.failure.get().map_or(Ok(()), |cause| Err(GpuError::Failed(cause.clone())))
    }

    /// Waits for the queued work, and reads a buffer.
    pub(super) fn read(&self, buffer: Buffer) -> Result<Vec<f32>, GpuError> {
        struct Unpark(Thread);
        impl Wake for Unpark {
            fn wake(self: Arc<Self>) {
                self.0.unpark();
            }
        }
        // A lost device may never answer, and makes parts of wgpu panic.
        let wait = || {
            let waker = Waker::from(Arc::new(Unpark(thread::current())));
            let mut read = std::pin::pin!(self.client.read_async(vec![buffer.handle]));
            while self.failure.get().is_none() {
                match read.as_mut().poll(&mut Context::from_waker(&waker)) {
                    Poll::Ready(Ok(bytes)) => return Ok(bytemuck::pod_collect_to_vec(&bytes[0])),
                    Poll::Ready(Err(error)) => return Err(one_line(error)),
                    Poll::Pending => thread::park_timeout(Duration::from_millis(100)),
                }
            }
            Err(String::new())
        };
        self.check()?;
        let result = catch_unwind(AssertUnwindSafe(wait));
        self.check()?;
        result.unwrap_or_else(|_| Err("its driver gave up".into())).map_err(GpuError::Failed)
    }
}

fn one_line(error: impl fmt::Display) -> String {
    let text = error.to_string();
    let message = text.split("Backtrace:").next().unwrap_or_default();
    message.split_whitespace().collect::<Vec<_>>().join(" ")
}
