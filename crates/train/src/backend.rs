use burn::prelude::*;
use cotangent_fuse::{Batch, Eager, Fused, Scan};

/// Where and how a model is run. The default is the fused path on the CPU.
#[derive(Clone, Debug)]
pub struct Backend {
    device: Device,
    fused: bool,
}

impl Default for Backend {
    fn default() -> Self {
        Self { device: Device::flex(), fused: true }
    }
}

impl Backend {
    /// Plain burn operations and burn's autodiff on any device.
    pub fn eager(device: &Device) -> Self {
        Self { device: device.clone(), fused: false }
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
        match self.fused.then(|| Fused::compile(&eager, probe)) {
            Some(Ok(fused)) => Engine::Fused(Box::new(fused)),
            Some(Err(cause)) => {
                tracing::warn!("running eagerly, which is much slower: {cause}");
                Engine::Eager(eager)
            }
            None => Engine::Eager(eager),
        }
    }
}

/// A recurrence that is ready to run.
pub(crate) enum Engine {
    Fused(Box<Fused>),
    Eager(Eager),
}

impl Engine {
    pub fn scan(&self) -> &dyn Scan {
        match self {
            Self::Fused(fused) => fused.as_ref(),
            Self::Eager(eager) => eager,
        }
    }

    pub fn fused(&self) -> Option<&Fused> {
        if let Self::Fused(fused) = self { Some(fused) } else { None }
    }
}
