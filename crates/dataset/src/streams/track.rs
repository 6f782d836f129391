//! Columns that share their messages, with the times of those.

use std::collections::BTreeMap;

use super::{Channel, Treatment};
use crate::stats::{median, steps, stride};

/// A clock has started again if it falls back by this many seconds, and by five periods. Messages
/// from two senders may be out of order by less.
const LEAST_RESET: f64 = 0.25;

/// Times are in seconds since `origin`, and a list of them that the log lacks is empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Track {
    /// The stream's name.
    pub name: String,
    pub origin: f64,
    /// The recorder's clock.
    pub recorded: Vec<f64>,
    /// The sender's clock.
    pub stamps: Vec<f64>,
    /// The place of each message in the file.
    pub order: Vec<f64>,
    /// The number of each row's run, where a table has a column for that.
    pub runs: Vec<f64>,
    /// The place of each channel among a run's, and what becomes of it.
    pub entries: Vec<(usize, Treatment)>,
    pub channels: Vec<Vec<f64>>,
}

impl Track {
    /// The best of its clocks.
    pub fn time(&self) -> &[f64] {
        if self.stamps.is_empty() { &self.recorded } else { &self.stamps }
    }

    pub fn len(&self) -> usize {
        self.time().len()
    }

    pub fn has_state(&self) -> bool {
        self.entries.iter().any(|(_, treatment)| *treatment == Treatment::State)
    }

    /// The usual time between two messages.
    pub fn period(&self) -> Option<f64> {
        median(steps(self.time()).filter(|step| *step > 0.0).step_by(stride(self.len())))
    }

    fn lists(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        let times = [&mut self.recorded, &mut self.stamps, &mut self.order, &mut self.runs];
        times.into_iter().chain(&mut self.channels).filter(|list| !list.is_empty())
    }

    /// Keeps some rows, in a new order.
    pub fn select(&mut self, rows: &[usize]) {
        if !rows.iter().copied().eq(0..self.len()) {
            self.lists().for_each(|list| *list = rows.iter().map(|&row| list[row]).collect());
        }
    }

    /// A copy of some rows.
    pub fn part(&self, rows: &[usize]) -> Self {
        let own = |list: &Vec<f64>| rows.iter().filter_map(|&row| list.get(row).copied()).collect();
        Self {
            name: self.name.clone(),
            origin: self.origin,
            recorded: own(&self.recorded),
            stamps: own(&self.stamps),
            order: own(&self.order),
            runs: own(&self.runs),
            entries: self.entries.clone(),
            channels: self.channels.iter().map(own).collect(),
        }
    }

    /// The tracks of a stream's channels. Where several nodes publish on one topic, each with some
    /// of the joints, each gets a track.
    pub fn with_channels(self, channels: Vec<(usize, Channel)>) -> Vec<Self> {
        let mut groups: BTreeMap<_, Vec<(usize, Channel)>> = BTreeMap::new();
        for (entry, channel) in channels {
            let present = || (0..self.len()).filter(|&row| !channel.values[row].is_nan());
            let count = present().count();
            let pattern = (10 * count < 9 * self.len()).then(|| (count, present().next()));
            groups.entry(pattern).or_default().push((entry, channel));
        }
        let times = std::iter::repeat_n(self, groups.len());
        let track = |(mut track, group): (Self, Vec<(usize, Channel)>)| {
            for (entry, channel) in group {
                track.entries.push((entry, channel.treatment));
                track.channels.push(channel.values);
            }
            let has_value =
                |row: &usize| track.channels.iter().any(|values| !values[*row].is_nan());
            // A blank row of the state may be one to predict, and a blank command is unknown.
            let is_other =
                |row: &usize| !has_value(row) && (!track.order.is_empty() || !track.has_state());
            let rows: Vec<usize> = (0..track.len()).filter(|row| !is_other(row)).collect();
            track.select(&rows);
            track.settle_stamps();
            track
        };
        times.zip(groups.into_values()).map(track).collect()
    }

    /// Does without stamps if over a tenth are missing, and leaves out the rows without a time.
    pub fn settle_stamps(&mut self) {
        if 10 * self.stamps.iter().filter(|stamp| stamp.is_nan()).count() > self.stamps.len() {
            self.stamps = Vec::new();
        }
        let rows: Vec<usize> = (0..self.len()).filter(|&row| !self.time()[row].is_nan()).collect();
        self.select(&rows);
    }

    fn least_reset(&self) -> f64 {
        let is_setting = self.entries.iter().all(|(_, treatment)| *treatment == Treatment::Setting);
        // Events have no period, so only the time counts.
        let period = self.period().filter(|_| !is_setting || self.entries.is_empty());
        LEAST_RESET.max(5.0 * period.unwrap_or(0.0))
    }

    /// Leaves out single messages whose time is far outside that of their neighbours, and counts them.
    pub fn drop_strays(&mut self) -> usize {
        let (time, least) = (self.time(), self.least_reset());
        let is_stray = |row: usize| match (row.checked_sub(1), time.get(row + 1)) {
            (Some(before), Some(&after)) => {
                time[before] <= after
                    && !(time[before] - least..=after + least).contains(&time[row])
            }
            (None, Some(&after)) => time[row] > after + least,
            (Some(before), None) => time[row] < time[before] - least,
            (None, None) => false,
        };
        let rows: Vec<usize> = (0..time.len()).filter(|&row| !is_stray(row)).collect();
        let count = time.len() - rows.len();
        self.select(&rows);
        count
    }

    /// The rows at which one of its clocks starts again.
    pub fn resets(&self, time: &[f64]) -> Vec<usize> {
        let least = self.least_reset();
        (1..time.len()).filter(|&row| time[row] < time[row - 1] - least).collect()
    }

    /// The rows other than the first that start a run.
    pub fn starts(&self) -> Vec<usize> {
        let mut starts = self.resets(self.time());
        starts.extend((1..self.runs.len()).filter(|&row| self.runs[row] != self.runs[row - 1]));
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    /// Puts the rows in the order of their time.
    pub fn sort(&mut self) {
        if !self.time().is_sorted() {
            let mut rows: Vec<usize> = (0..self.len()).collect();
            rows.sort_by(|&a, &b| self.time()[a].total_cmp(&self.time()[b]));
            self.select(&rows);
        }
    }
}
