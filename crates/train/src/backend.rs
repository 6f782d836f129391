use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use burn::prelude::*;
use cotangent_fuse::{Batch, Eager, Fused, Scan};

use crate::TrainError;
use crate::remote::{Accelerator, Remote};

/// A job that takes less than this on the CPU is not worth the start of a GPU.
pub(crate) const SHORT_JOB: Duration = Duration::from_secs(5);

/// Where and how a model is run. The default is the fused path on the CPU.
#[derive(Clone, Debug)]
pub struct Backend {
    device: Device,
    fused: bool,
    pub(crate) gpu: Option<Arc<dyn Accelerator>>,
    /// Whether the GPU is used only where it proves faster.
    pub(crate) automatic: bool,
}

impl Default for Backend {
    fn default() -> Self {
        Self { fused: true, ..Self::eager(&Device::flex()) }
    }
}

impl Backend {
    /// Plain burn operations and burn's autodiff on any device.
    pub fn eager(device: &Device) -> Self {
        Self { device: device.clone(), fused: false, gpu: None, automatic: false }
    }

    /// The fused path on the CPU, or on the system's GPU for a job of more than a few seconds
    /// that measures faster there. A software driver is never taken.
    pub fn auto() -> Self {
        #[cfg(feature = "gpu")]
        return Self {
            gpu: Some(Arc::new(crate::gpu::Hardware)),
            automatic: true,
            ..Self::default()
        };
        #[cfg(not(feature = "gpu"))]
        Self::default()
    }

    /// The fused path on a GPU, for Adam and for rollouts. The second-order finish, and a model
    /// that cannot be fused, run on the CPU.
    #[cfg(feature = "gpu")]
    pub fn gpu(gpu: &cotangent_fuse::gpu::Gpu) -> Self {
        Self { gpu: Some(Arc::new(gpu.clone())), ..Self::default() }
    }

    /// As [`auto`](Self::auto), with this GPU as the candidate.
    #[cfg(feature = "gpu")]
    pub fn auto_with(gpu: &cotangent_fuse::gpu::Gpu) -> Self {
        Self { automatic: true, ..Self::gpu(gpu) }
    }

    /// The device of eager operations.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Whether models are fused where they can be.
    pub fn is_fused(&self) -> bool {
        self.fused
    }

    /// Fuses a recurrence if that is wanted and possible.
    pub(crate) fn prepare(&self, eager: Eager, probe: &Batch) -> Engine {
        let fused = if self.fused {
            Fused::compile(&eager, probe).map_err(|cause| cause.to_string()).inspect_err(|cause| {
                tracing::warn!("running eagerly, which is much slower: {cause}")
            })
        } else {
            Err("the backend is eager".into())
        };
        let (backend, probe) = (self.clone(), probe.clone());
        let (remote, rollouts) = (OnceCell::new(), Cell::new(Rollouts::Undecided(Duration::ZERO)));
        Engine { backend, eager, fused, probe, remote, rollouts }
    }
}

/// Where an engine's rollouts run.
#[derive(Clone, Copy)]
enum Rollouts {
    /// With the time that they have taken on the CPU so far.
    Undecided(Duration),
    Cpu,
    Gpu,
}

/// A recurrence that is ready to run.
pub(crate) struct Engine {
    pub backend: Backend,
    eager: Eager,
    /// The fused program, or why there is none.
    fused: Result<Fused, String>,
    probe: Batch,
    remote: OnceCell<Option<Box<dyn Remote>>>,
    rollouts: Cell<Rollouts>,
}

impl Engine {
    /// The recurrence without the fused GPU path.
    pub fn scan(&self) -> &dyn Scan {
        self.fused().map_or(&self.eager, |fused| fused)
    }

    pub fn fused(&self) -> Option<&Fused> {
        self.fused.as_ref().ok()
    }

    pub fn not_fused_because(&self) -> Option<String> {
        self.fused.as_ref().err().cloned()
    }

    /// The recurrence on the backend's GPU, for which the first call compiles it.
    pub fn remote(&self) -> Result<Option<&dyn Remote>, TrainError> {
        if let (None, Some(gpu), Some(fused)) = (self.remote.get(), &self.backend.gpu, self.fused())
        {
            let remote = gpu.compile(&self.eager, fused, &self.probe)?;
            self.remote.get_or_init(|| remote);
        }
        Ok(self.remote.get().and_then(Option::as_deref))
    }

    /// [`Scan::outputs`] on the backend's choice of device. The CPU takes over from a GPU that fails.
    pub fn outputs(&self, weights: &[f32], batch: &Batch) -> Vec<f32> {
        let on_gpu = || {
            let found =
                self.remote().and_then(|r| r.map(|r| r.outputs(weights, batch)).transpose());
            found.inspect_err(|cause| tracing::warn!("{cause}; going on with the CPU")).ok()?
        };
        let undecided = match self.rollouts.get() {
            Rollouts::Undecided(spent) if self.backend.automatic => Some(spent),
            Rollouts::Cpu => None,
            _ => match on_gpu() {
                Some(outputs) => return outputs,
                None => {
                    self.rollouts.set(Rollouts::Cpu);
                    None
                }
            },
        };
        let began = Instant::now();
        let outputs = self.scan().outputs(weights, batch);
        let cpu = began.elapsed();
        if let Some(spent) = undecided {
            // The first run on the GPU pays for its start, so the second is the one that is timed.
            let faster = || {
                let began = on_gpu().map(|_| Instant::now())?;
                on_gpu().filter(|_| began.elapsed() < cpu)
            };
            self.rollouts.set(if spent < SHORT_JOB {
                Rollouts::Undecided(spent + cpu)
            } else if faster().is_some() {
                tracing::info!("device: gpu, which measures faster for these rollouts");
                Rollouts::Gpu
            } else {
                Rollouts::Cpu
            });
        }
        outputs
    }
}
