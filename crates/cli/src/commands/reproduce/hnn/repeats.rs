//! The flags that choose how often, and in which settings, an experiment is run.

use clap::value_parser;

use super::report::Setting;

#[derive(clap::Args)]
pub struct Repeats {
    /// Fits of each case, with seeds from 0, of which the median is shown
    /// [default: 3, 5 with noise or --full, 10 for five links]
    #[arg(long, value_parser = value_parser!(u64).range(1..=1000))]
    pub seeds: Option<u64>,
    /// Run one setting and not both
    #[arg(long, value_enum)]
    only: Option<Setting>,
}

impl Repeats {
    pub fn wants(&self, setting: Setting) -> bool {
        self.only.is_none_or(|only| only == setting)
    }
}
