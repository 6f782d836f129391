//! The flags that several commands share.

use cotangent_workflow::{Context, Error, Overrides, Processor};

use crate::{console, interruption};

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
    /// Opens the device, with progress on the console and Ctrl-C to stop.
    pub fn open(&self) -> Result<Context, Error> {
        let processor = match self.device {
            Choice::Auto => Processor::Auto,
            Choice::Cpu => Processor::Cpu,
            Choice::Gpu => Processor::Gpu,
            Choice::Ndarray => Processor::Ndarray,
        };
        let context = Context::on(processor, self.eager)?.with_stop(interruption::flag());
        let context = context.with_interim_flag(interruption::interim_flag());
        Ok(context.with_progress(console::training_progress()))
    }
}

#[derive(clap::Args, Debug)]
pub struct SetArgs {
    /// Override a config key, as in train.seed=3 or state.0.kind=prismatic
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
}

impl SetArgs {
    pub fn get(&self) -> Overrides {
        Overrides::new(&self.settings)
    }
}

#[derive(clap::Args, Debug)]
pub struct ForceArgs {
    /// Replace a file that this command did not write. An input is never replaced
    #[arg(long)]
    force: bool,
}

impl ForceArgs {
    pub fn on(&self, context: Context) -> Context {
        context.with_force(self.force)
    }
}
