//! Opens the system's GPU. burn could do that, but its runtime keeps a thread that never rests.

use std::task::{Context, Poll, Waker};

use burn::tensor::wgpu::{WgpuSetup, wgpu};

/// burn's variable, so that eager operations get the same GPU.
const CHOICE: &str = "CUBECL_WGPU_DEFAULT_DEVICE";

/// The most capable adapter or the one that the user names, with all of its limits.
pub(super) fn open() -> Result<WgpuSetup, String> {
    #[cfg(target_os = "linux")]
    super::wayland::silence_if_headless();
    let (instance, adapter) =
        find(wgpu::Backends::PRIMARY).or_else(|cause| find(wgpu::Backends::GL).or(Err(cause)))?;
    let wanted = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
    let (device, queue) =
        ready(adapter.request_device(&wanted))?.map_err(|cause| cause.to_string())?;
    Ok(WgpuSetup { backend: adapter.get_info().backend, instance, adapter, device, queue })
}

fn find(backends: wgpu::Backends) -> Result<(wgpu::Instance, wgpu::Adapter), String> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let Ok(choice) = std::env::var(CHOICE) else {
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = ready(instance.request_adapter(&options))?;
        return Ok((instance, adapter.map_err(|cause| cause.to_string())?));
    };
    let mut adapters = ready(instance.enumerate_adapters(backends))?;
    let kinds: Vec<_> = adapters.iter().map(|adapter| adapter.get_info().device_type).collect();
    let name = |(at, kind): (usize, &wgpu::DeviceType)| match kind {
        wgpu::DeviceType::Cpu => "Cpu".to_owned(),
        _ => format!("{kind:?}({})", kinds[..at].iter().filter(|other| *other == kind).count()),
    };
    let names: Vec<_> = kinds.iter().enumerate().map(name).collect();
    let at = names.iter().position(|name| *name == choice);
    let at = at.ok_or_else(|| format!("{CHOICE} is {choice}, and the system has {names:?}"))?;
    Ok((instance, adapters.swap_remove(at)))
}

/// wgpu's futures wait only in a browser.
fn ready<T>(future: impl Future<Output = T>) -> Result<T, String> {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Ok(value),
        Poll::Pending => Err("the driver does not answer".into()),
    }
}
