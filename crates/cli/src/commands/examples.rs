use std::fs;
use std::path::PathBuf;

use cotangent_examples::EXAMPLES;
use cotangent_workflow::Error;

use crate::console::print;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  cotangent examples && cotangent fit configs/double_pendulum.toml"
)]
pub struct Args {
    /// The folder in which configs/ and data/ are made
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<(), Error> {
    for (name, content) in EXAMPLES {
        let path = args.output.join(name);
        match fs::read(&path) {
            Ok(found) if found == content.as_bytes() => {}
            Ok(_) => tracing::warn!("{} is there already, and is left as it is", path.display()),
            Err(_) if path.exists() => {
                tracing::warn!("{} cannot be read, and is left as it is", path.display())
            }
            Err(_) => cotangent_files::write_atomically(&path, content.as_bytes())
                .map_err(|cause| Error::writing(&path, &cause))?,
        }
        print(path.display())?;
    }
    Ok(())
}
