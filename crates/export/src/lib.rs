//! Exports one step of a model as ONNX or C.
//!
//! Both come from the fused program, so any [`Dynamics`](cotangent::Dynamics) that can be fused
//! can be exported. For safetensors, see [`cotangent::to_bytes`].
//!
//! ```no_run
//! use burn::prelude::*;
//! use cotangent_export::Exporter;
//!
//! let model = cotangent::load("runs/pendulum", &Device::flex())?;
//! let exporter = Exporter::new(&model, &[])?;
//! std::fs::write("pendulum.onnx", exporter.onnx()?)?;
//! let code = exporter.c("pendulum")?;
//! std::fs::write("pendulum.c", code.source)?;
//! std::fs::write("pendulum.h", code.header)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod c;
mod exporter;
mod onnx;
mod precision;

pub use c::CCode;
pub use exporter::{ExportError, Exporter};
pub use precision::Precision;
