//! From logs to a scored model, a report and a controller: the `cotangent` command as a library.
//!
//! ```no_run
//! use cotangent_workflow::{Config, Context};
//!
//! let context = Context::default();
//! let data = Config::propose(&["log.csv"])?.load()?;
//! let fit = data.fit(&context)?;
//! println!("{}", fit.evaluation);
//! fit.save("model", &context)?;
//! # Ok::<(), cotangent_workflow::Error>(())
//! ```
//!
//! | Step | Type |
//! |---|---|
//! | Say which logs to read and what to fit | [`Config`] |
//! | Read the logs | [`Data`] |
//! | Choose a device, follow the progress, stop early | [`Context`] |
//! | Train a built-in kind, or a module of your [`Own`] | [`Job`], which gives a [`Fit`] |
//! | Score, predict, plan and export | [`Trained`] |
//! | Try many models or settings | [`Comparison`], [`Sweep`] |
//!
//! Nothing here prints. Notes and warnings go to [`tracing`], and those about the logs are also in
//! [`Data::warnings`].

mod compare;
mod config;
mod context;
mod data;
mod diagnosis;
mod directory;
mod error;
mod evaluation;
mod export;
mod fingerprint;
mod fit;
mod held_out;
mod init;
mod inverse;
mod job;
mod learner;
mod output;
mod paths;
mod plan;
mod predict;
mod race;
mod record;
mod report;
mod runs;
mod score;
mod simulate;
mod sweep;
pub mod text;
mod trained;

pub use compare::{Comparison, ComparisonConfig};
pub use config::{Config, Overrides, decode};
pub use context::{Context, Processor};
pub use cotangent_dataset::Blanks;
pub use cotangent_export::Precision;
pub use cotangent_train::{Progress, TrainConfig};
pub use data::{Data, Set};
pub use diagnosis::Diagnosis;
pub use error::{Error, ErrorKind};
pub use evaluation::Evaluation;
pub use export::{ExportConfig, Format};
pub use fit::Fit;
pub use init::{Proposal, init, init_with_urdf};
pub use job::Job;
pub use learner::{Builtin, Learner, Own, Trainable};
pub use plan::{Planned, Request, Simulated, TrueSystem, control_model, named_state, place_of};
pub use predict::{PredictConfig, Predicted};
pub use race::Race;
pub use runs::Run;
pub use score::{
    Entry, Measure, RELATIVE_ERROR, Ranking, Scores, Spread, relative_error, spread_windows,
};
pub use simulate::simulate;
pub use sweep::{Results, Shard, Sweep};
pub use trained::Trained;
