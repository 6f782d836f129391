//! Which device does a piece of work that is repeated, such as a batch of rollouts.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::backend::Engine;
use crate::remote::Remote;
use crate::{Backend, TrainError};

/// Work that takes less than this on the CPU is not worth the start of a GPU.
pub(crate) const SHORT_JOB: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
enum Device {
    /// With the time that the work has taken on the CPU so far.
    Undecided(Duration),
    Cpu,
    Gpu,
}

pub(crate) struct Placement(Cell<Device>);

impl Placement {
    pub fn new(backend: &Backend) -> Self {
        Self(Cell::new(if backend.automatic {
            Device::Undecided(Duration::ZERO)
        } else {
            Device::Gpu
        }))
    }

    /// As [`new`](Self::new), but with no trial if a GPU has already proved faster.
    pub fn following(backend: &Backend, on_gpu: bool) -> Self {
        if on_gpu { Self(Cell::new(Device::Gpu)) } else { Self::new(backend) }
    }

    /// Does the work on the chosen device. The CPU takes over from a GPU that fails or is not there.
    pub fn run<T>(
        &self,
        engine: &Engine,
        on_cpu: impl FnOnce() -> T,
        on_gpu: impl Fn(&dyn Remote) -> Result<T, TrainError>,
    ) -> T {
        let on_gpu = || {
            let found = engine.remote().and_then(|remote| remote.map(&on_gpu).transpose());
            found.inspect_err(|cause| tracing::warn!("{cause}; going on with the CPU")).ok()?
        };
        if let Device::Gpu = self.0.get() {
            match on_gpu() {
                Some(result) => return result,
                None => self.0.set(Device::Cpu),
            }
        }
        let began = Instant::now();
        let result = on_cpu();
        let cpu = began.elapsed();
        if let Device::Undecided(spent) = self.0.get() {
            // The first run on the GPU pays for its start, so the second is the one that is timed.
            let faster = || {
                let began = on_gpu().map(|_| Instant::now())?;
                on_gpu().filter(|_| began.elapsed() < cpu)
            };
            self.0.set(if spent < SHORT_JOB {
                Device::Undecided(spent + cpu)
            } else if faster().is_some() {
                tracing::info!("device: gpu, which measures faster for this work");
                Device::Gpu
            } else {
                Device::Cpu
            });
        }
        result
    }
}
