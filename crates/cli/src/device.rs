//! The `--device` and `--eager` flags.

use burn::prelude::*;
use cotangent_train::Backend;

use crate::failure::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Choice {
    /// The fastest for the job, and never a software driver
    Auto,
    /// The fused path on the processor; with --eager, burn's flex backend
    Cpu,
    /// The fused path on a GPU; with --eager, burn's wgpu backend
    Gpu,
    /// burn's ndarray backend
    Ndarray,
}

#[derive(clap::Args, Debug)]
pub struct DeviceArgs {
    /// Where to run the model
    #[arg(long, value_enum, default_value_t = Choice::Auto)]
    device: Choice,
    /// Run plain burn operations, without fusion
    #[arg(long)]
    eager: bool,
}

impl DeviceArgs {
    /// `cpu`, `gpu` or `ndarray`, for a job that did or did not run on the fused GPU path.
    pub fn name(&self, fused_on_gpu: bool) -> &'static str {
        match self.device {
            Choice::Ndarray => "ndarray",
            Choice::Gpu if self.eager => "gpu",
            _ if fused_on_gpu => "gpu",
            _ => "cpu",
        }
    }

    /// As [`open`](Self::open), for planning. Its steps come one at a time, so the fused path
    /// takes them on the CPU.
    pub fn open_for_control(&self) -> Result<Backend, Failure> {
        if self.device == Choice::Gpu && !self.eager {
            gpu(false)?;
            return Self { device: Choice::Cpu, eager: false }.open();
        }
        self.open()
    }

    /// Opens the device, and says which it is.
    pub fn open(&self) -> Result<Backend, Failure> {
        let backend = match self.device {
            Choice::Gpu => gpu(self.eager)?,
            Choice::Ndarray => Backend::eager(&ndarray()?),
            _ if self.eager => Backend::eager(&Device::flex()),
            Choice::Cpu => Backend::default(),
            Choice::Auto => Backend::auto(),
        };
        let path = if backend.is_fused() { "fused" } else { "eager" };
        tracing::info!("device: {}, {path}", self.name(self.device == Choice::Gpu));
        Ok(backend)
    }
}

#[cfg(feature = "gpu")]
fn gpu(eager: bool) -> Result<Backend, Failure> {
    let gpu = cotangent_train::Gpu::open().map_err(|cause| {
        Failure::input(format!("--device gpu: {cause}"))
            .help("install a Vulkan, Metal or DirectX 12 driver, or use --device cpu")
    })?;
    tracing::info!("adapter: {}", gpu.name());
    if gpu.is_software() {
        tracing::warn!("this adapter is a software driver, far slower than --device cpu");
    }
    Ok(if eager { Backend::eager(gpu.device()) } else { Backend::gpu(&gpu) })
}

#[cfg(not(feature = "gpu"))]
fn gpu(_eager: bool) -> Result<Backend, Failure> {
    Err(Failure::input("--device gpu: this build has no GPU support")
        .help("build with the feature `gpu`, or use --device cpu"))
}

#[allow(deprecated, reason = "burn deprecates the backend, and users' apps still run on it")]
fn ndarray() -> Result<Device, Failure> {
    #[cfg(feature = "ndarray")]
    return Ok(Device::ndarray());
    #[cfg(not(feature = "ndarray"))]
    Err(Failure::input("--device ndarray: this build has no ndarray backend")
        .help("build with the feature `ndarray`, or use --device cpu"))
}

#[cfg(test)]
mod tests {
    use std::process::ExitCode;

    use cotangent_train::TrainError;

    use super::*;

    #[test]
    fn a_lost_device_is_not_bad_input() {
        let failure = Failure::from(TrainError::Device("the GPU failed".into()));
        assert!(format!("{failure:?}").contains("--resume"));
        assert_eq!(failure.report(), ExitCode::from(1));
    }
}
