//! What surrounds a job: its device, its hooks, and what it may replace.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use burn::prelude::*;
use cotangent_train::{Backend, Progress, Session};

use crate::error::{Error, ErrorKind};

/// Where models run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    /// The fastest for the job, and never a software driver.
    Auto,
    /// The CPU.
    Cpu,
    /// A GPU. It needs the feature `gpu`.
    Gpu,
    /// burn's ndarray backend, which is never fused. It needs the feature `ndarray`.
    Ndarray,
}

/// Where the work is done, whom it tells of its progress, what stops it, and whether it may replace
/// other people's files. The default is the fused path on the fastest device, with no hooks.
#[derive(Clone)]
pub struct Context {
    backend: Backend,
    processor: Processor,
    stop: Arc<AtomicBool>,
    has_interim: Arc<AtomicBool>,
    progress: Rc<RefCell<dyn FnMut(Progress)>>,
    pub(crate) force: bool,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            backend: Backend::auto(),
            processor: Processor::Auto,
            stop: Arc::default(),
            has_interim: Arc::default(),
            progress: Rc::new(RefCell::new(|_| {})),
            force: false,
        }
    }
}

impl Context {
    /// Opens a device. With `eager`, models run as plain burn operations, without fusion.
    ///
    /// # Errors
    /// If the machine or this build has no such device.
    pub fn on(processor: Processor, eager: bool) -> Result<Self, Error> {
        let backend = match processor {
            Processor::Gpu => gpu(eager)?,
            Processor::Ndarray => Backend::eager(&ndarray()?),
            _ if eager => Backend::eager(&Device::flex()),
            Processor::Cpu => Backend::default(),
            Processor::Auto => Backend::auto(),
        };
        let context = Self { backend, processor, ..Self::default() };
        let path = if context.backend.is_fused() { "fused" } else { "eager" };
        tracing::info!("device: {}, {path}", context.device_name(processor == Processor::Gpu));
        Ok(context)
    }

    /// Calls `progress` after every step of training.
    #[must_use]
    pub fn with_progress(self, progress: impl FnMut(Progress) + 'static) -> Self {
        Self { progress: Rc::new(RefCell::new(progress)), ..self }
    }

    /// Work ends with [`ErrorKind::Interrupted`] soon after any thread sets `stop`.
    #[must_use]
    pub fn with_stop(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// Raises a flag once a fit has a model that it would store if it were stopped. From then on, a fit
    /// in a directory takes a few seconds to end.
    #[must_use]
    pub fn with_interim_flag(self, has_interim: Arc<AtomicBool>) -> Self {
        Self { has_interim, ..self }
    }

    /// Whether an output may replace a file that cotangent did not write, and a fit in a
    /// directory may replace a finished model there. An input is never replaced.
    #[must_use]
    pub fn with_force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// How models are run.
    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    /// A training session with this device and these hooks.
    pub fn session(&self) -> Session {
        let progress = self.progress.clone();
        let session = Session::new(self.backend.clone()).stopped_by(self.stop.clone());
        session
            .flagging_interim(self.has_interim.clone())
            .reporting_to(move |step| progress.borrow_mut()(step))
    }

    /// `cpu`, `gpu` or `ndarray`, for a job that did or did not run on the fused GPU path.
    pub fn device_name(&self, fused_on_gpu: bool) -> &'static str {
        match self.processor {
            Processor::Ndarray => "ndarray",
            Processor::Gpu if !self.backend.is_fused() => "gpu",
            _ if fused_on_gpu => "gpu",
            _ => "cpu",
        }
    }

    pub(crate) fn check_stop(&self) -> Result<(), Error> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
        }
        Ok(())
    }
}

#[cfg(feature = "gpu")]
fn gpu(eager: bool) -> Result<Backend, Error> {
    let gpu = cotangent_train::Gpu::open().map_err(|cause| {
        Error::input(format!("--device gpu: {cause}"))
            .help("install a Vulkan, Metal or DirectX 12 driver, or use --device cpu")
    })?;
    tracing::info!("adapter: {}", gpu.name());
    if gpu.is_software() {
        tracing::warn!("this adapter is a software driver, far slower than --device cpu");
    }
    Ok(if eager { Backend::eager(gpu.device()) } else { Backend::gpu(&gpu) })
}

#[cfg(not(feature = "gpu"))]
fn gpu(_eager: bool) -> Result<Backend, Error> {
    Err(Error::input("--device gpu: this build has no GPU support")
        .help("build with the feature `gpu`, or use --device cpu"))
}

#[allow(deprecated, reason = "burn deprecates the backend, and users' apps still run on it")]
fn ndarray() -> Result<Device, Error> {
    #[cfg(feature = "ndarray")]
    return Ok(Device::ndarray());
    #[cfg(not(feature = "ndarray"))]
    Err(Error::input("--device ndarray: this build has no ndarray backend")
        .help("build with the feature `ndarray`, or use --device cpu"))
}
