//! Fits the model of a config, prints its errors, and saves it for every command to use.
//!
//!     cargo run --release --example fit -- configs/pendulum.toml runs/pendulum

use cotangent_workflow::{Config, Context, Error};

fn main() -> Result<(), Error> {
    let [_, config, directory] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err(Error::input("give a config and a directory for the model"));
    };
    let context = Context::default();
    let fit = Config::read(config)?.load()?.fit(&context)?;
    println!("{}", fit.evaluation);
    fit.save(directory, &context)
}
