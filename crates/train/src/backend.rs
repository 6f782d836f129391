use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use burn::prelude::*;
use cotangent_fuse::{Batch, Eager, Fused, Scan};

use crate::TrainError;
use crate::placement::Placement;
use crate::remote::{Accelerator, Remote};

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
            gpu: Some(Arc::new(crate::gpu::Hardware::default())),
            automatic: true,
            ..Self::default()
        };
        #[cfg(not(feature = "gpu"))]
        Self::default()
    }

    /// The fused path on a GPU. A model that cannot be fused runs on the CPU.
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

    /// The kernels that its GPU has launched so far.
    pub fn dispatches(&self) -> usize {
        self.gpu.as_ref().map_or(0, |gpu| gpu.dispatches())
    }

    /// Fuses a recurrence if that is wanted and possible. With `differentiates`, a GPU's program
    /// gives gradients too.
    pub(crate) fn prepare(&self, eager: Eager, differentiates: bool, probe: &Batch) -> Engine {
        let fused = if self.fused {
            Fused::compile(&eager, probe).map_err(|cause| cause.to_string()).inspect_err(|cause| {
                tracing::warn!("running eagerly, which is much slower: {cause}")
            })
        } else {
            Err("the backend is eager".into())
        };
        let (backend, probe, rollouts) = (self.clone(), probe.clone(), Placement::new(self));
        Engine { backend, eager, differentiates, fused, probe, remote: Rc::default(), rollouts }
    }
}

/// A recurrence that is ready to run.
pub(crate) struct Engine {
    pub backend: Backend,
    eager: Eager,
    differentiates: bool,
    /// The fused program, or why there is none.
    fused: Result<Fused, String>,
    probe: Batch,
    remote: Rc<OnceCell<Option<Box<dyn Remote>>>>,
    rollouts: Placement,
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
            let remote = gpu.compile(&self.eager, self.differentiates, (fused, &self.probe))?;
            self.remote.get_or_init(|| remote);
        }
        Ok(self.remote.get().and_then(Option::as_deref))
    }

    /// Takes the other's program for the GPU, if both compute the same on the same probe.
    pub fn share_remote(&mut self, other: &Self) -> bool {
        let programs = self.fused().zip(other.fused());
        let is_alike = self.probe == other.probe && programs.is_some_and(|(a, b)| a.is_like(b));
        if is_alike {
            self.remote = other.remote.clone();
        }
        is_alike
    }

    pub fn shares_remote_with(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.remote, &other.remote)
    }

    /// [`Scan::outputs`] on the backend's choice of device.
    pub fn outputs(&self, weights: &[f32], batch: &Batch) -> Vec<f32> {
        self.rollouts.run(
            self,
            || self.scan().outputs(weights, batch),
            |gpu| Ok(gpu.outputs(&[weights], batch)?.swap_remove(0)),
        )
    }
}
