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
    /// burn's wgpu backend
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
    /// `cpu`, `gpu` or `ndarray`.
    pub fn name(&self) -> &'static str {
        match self.device {
            Choice::Auto | Choice::Cpu => "cpu",
            Choice::Gpu => "gpu",
            Choice::Ndarray => "ndarray",
        }
    }

    pub fn is_fused(&self) -> bool {
        !self.eager && self.name() == "cpu"
    }

    /// Opens the device, and says which it is.
    pub fn open(&self) -> Result<Backend, Failure> {
        let device = match self.device {
            Choice::Auto | Choice::Cpu => Device::flex(),
            Choice::Gpu => gpu()?,
            Choice::Ndarray => ndarray()?,
        };
        let path = if self.is_fused() { "fused" } else { "eager" };
        tracing::info!("device: {}, {path}", self.name());
        Ok(if self.is_fused() { Backend::default() } else { Backend::eager(&device) })
    }
}

#[cfg(feature = "gpu")]
fn gpu() -> Result<Device, Failure> {
    let (device, setup) = Device::wgpu_options().init_with_setup().map_err(|cause| {
        Failure::input(format!("--device gpu: no GPU adapter was found ({cause})"))
            .help("install a Vulkan, Metal or DirectX 12 driver, or use --device cpu")
    })?;
    let adapter = setup.adapter.get_info();
    tracing::info!("adapter: {} ({:?})", adapter.name, adapter.backend);
    if adapter.device_type == burn::tensor::wgpu::wgpu::DeviceType::Cpu {
        tracing::warn!("this adapter is a software driver, far slower than --device cpu");
    }
    Ok(device)
}

#[cfg(not(feature = "gpu"))]
fn gpu() -> Result<Device, Failure> {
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
