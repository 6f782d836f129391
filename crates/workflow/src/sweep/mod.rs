//! Many fits of one config, and one table of their results.

mod loader;
mod lock;
mod outcome;
mod results;
mod space;
mod trial;

use std::path::Path;

use self::loader::Loader;
use self::lock::lock;
use self::outcome::Outcome;
pub use self::results::Results;
pub use self::space::Sweep;
use self::trial::Trial;
use crate::context::Context;
use crate::error::Error;
use crate::output::{Form, Guard};

/// Which of a sweep's trials to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shard {
    /// Every one.
    All,
    /// Trials `index`, `index + count` and so on, counted from 1.
    #[allow(missing_docs)]
    Part { index: usize, count: usize },
    /// None: only the table of what there is gets written.
    Merge,
}

impl Shard {
    fn holds(self, number: usize) -> bool {
        match self {
            Self::All => true,
            Self::Part { index, count } => (number - 1).checked_rem(count) == index.checked_sub(1),
            Self::Merge => false,
        }
    }
}

impl Sweep {
    /// Runs the shard's trials that are not yet done in `output`, and writes `results.csv` there.
    ///
    /// # Errors
    /// If no trial has a valid config, the table cannot be written, or the context is stopped. A
    /// trial that fails is no error: the table gives its cause.
    pub fn run(
        &self,
        output: impl AsRef<Path>,
        shard: Shard,
        context: &Context,
    ) -> Result<Results, Error> {
        let output = output.as_ref();
        let trials = Trial::all(self, output)?;
        let guard =
            Guard::new(context).reading("the config", [self.file.clone(), self.config.clone()]);
        let claim = || {
            let held = lock(output)?;
            let form = Form::named("sweep results", "trial,status,rank,");
            Ok::<_, Error>((held, guard.claim(&output.join("results.csv"), form)?))
        };
        claim()?;

        let own = trials.iter().filter(|trial| shard.holds(trial.number));
        let (done, open): (Vec<_>, Vec<_>) = own.partition(|trial| trial.is_done());
        let mut loader = Loader::default();
        for trial in open {
            let number = trial.number;
            tracing::info!("trial {number} of {}: {}", trials.len(), trial.label());
            if let Outcome::Failed { error } = trial.run(&mut loader, context)? {
                tracing::warn!("trial {number} failed: {error} (see {})", trial.log().display());
            }
        }
        if !done.is_empty() {
            tracing::info!("trials that were already finished: {}", done.len());
        }

        // Under the lock, the shard that ends last reads every result and writes last.
        let (_lock, table) = claim()?;
        let results = Results::new(table.path().into(), self, &trials);
        table.write(&results.csv().map_err(Error::other)?)?;
        Ok(results)
    }
}
