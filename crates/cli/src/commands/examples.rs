use std::fs;
use std::path::PathBuf;

use crate::console::print;
use crate::failure::Failure;
use cotangent_examples::EXAMPLES;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  cotangent examples && cotangent fit configs/double_pendulum.toml"
)]
pub struct Args {
    /// The folder in which configs/ and data/ are made
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<(), Failure> {
    for (name, content) in EXAMPLES {
        let path = args.output.join(name);
        match fs::read(&path) {
            Ok(found) if found == content.as_bytes() => {}
            Ok(_) => tracing::warn!("{} is there already, and is left as it is", path.display()),
            Err(_) => fs::create_dir_all(path.parent().unwrap_or(&args.output))
                .and_then(|()| fs::write(&path, content))
                .map_err(|cause| Failure::writing(&path, &cause))?,
        }
        print(path.display())?;
    }
    Ok(())
}
