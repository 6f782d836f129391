//! The CSV file of predictions.

use std::io::{self, Write};

use cotangent_dataset::{Dataset, csv_text};
use cotangent_train::{Ensemble, Window};

use crate::learner::Trainable;
use crate::record::Record;
use crate::score::energies;

/// The most predicted values that are held at once, unless one rollout has more.
const VALUES_AT_ONCE: usize = 1 << 21;

pub struct Rollout<'a> {
    /// The trajectory's index in the data set.
    pub run: usize,
    pub window: Window<'a>,
    pub steps: usize,
}

/// What the predictions that were written hold.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Predicted {
    /// The number of rollouts.
    pub rollouts: usize,
    /// Those that did not stay finite.
    pub diverged: usize,
    /// The predicted steps in all rollouts.
    pub steps: usize,
    /// Those that lie outside the training data.
    pub outside: usize,
}

pub struct Rows<'a, M> {
    pub dataset: &'a Dataset,
    pub record: &'a Record,
    pub ensemble: Ensemble<'a, M>,
    /// Whether these columns are written.
    pub energy: bool,
    pub outside: bool,
}

impl<M: Trainable> Rows<'_, M> {
    pub fn write(&self, file: &mut dyn Write, mut rollouts: &[Rollout]) -> io::Result<Predicted> {
        let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(file);
        csv.write_record(self.header().iter().map(|name| csv_text(name).into_owned()))?;
        let mut counts = Predicted { rollouts: rollouts.len(), ..Predicted::default() };
        while !rollouts.is_empty() {
            let mut horizon = 0;
            let fitting = rollouts.iter().enumerate().take_while(|(index, rollout)| {
                horizon = horizon.max(rollout.steps);
                (index + 1) * horizon * self.dataset.system.state_width() <= VALUES_AT_ONCE
            });
            let group;
            (group, rollouts) = rollouts.split_at(fitting.count().max(1));
            self.write_group(&mut csv, group, &mut counts)?;
        }
        csv.flush()?;
        Ok(counts)
    }

    fn header(&self) -> Vec<String> {
        let states = || self.dataset.system.state_names();
        let plain = ["run", "start", "step", "t"].into_iter().chain(states());
        let mut names: Vec<_> = plain.chain(self.dataset.euler_names()).map(String::from).collect();
        if self.record.interval.is_some() {
            names.extend(states().flat_map(|name| [format!("{name}_low"), format!("{name}_high")]));
        }
        names.extend(self.energy.then(|| "energy".into()));
        names.extend(self.outside.then(|| "outside".into()));
        names
    }

    fn write_group(
        &self,
        csv: &mut csv::Writer<&mut dyn Write>,
        group: &[Rollout],
        counts: &mut Predicted,
    ) -> io::Result<()> {
        let (model, width) = (self.ensemble.mean().model(), self.dataset.system.state_width());
        let horizon = group.iter().map(|rollout| rollout.steps).max().unwrap_or(1);
        let windows: Vec<_> = group.iter().map(|rollout| rollout.window).collect();
        let states = self.ensemble.mean().rollouts(&windows, horizon);
        let half_widths = (self.record.interval.as_ref())
            .map(|calibration| self.ensemble.half_widths(calibration, &windows, horizon, &states));
        let energies = self.energy.then(|| energies(model, &states)).flatten();
        let ports = windows.iter().flat_map(|window| {
            (0..horizon).flat_map(|k| window.run.ports(window.start + k.min(window.steps_left())))
        });
        let outside =
            self.record.ranges.outside(model.plant(), &states, &ports.copied().collect::<Vec<_>>());

        for (index, rollout) in group.iter().enumerate() {
            let (Window { run, start }, mut finite) = (rollout.window, true);
            let mut euler = self.dataset.logged_euler_angles(rollout.run, start);
            for step in 1..=rollout.steps {
                let row = index * horizon + step - 1;
                let state = &states[row * width..][..width];
                euler = self.dataset.euler_angles(rollout.run, state, &euler);
                let in_log_units = |mut state: Vec<f64>| {
                    self.dataset.to_log_units(rollout.run, &mut state);
                    state
                };
                let mut more = Vec::new();
                if let Some(half_widths) = &half_widths {
                    let [below, above] = [-1.0, 1.0].map(|side: f64| {
                        let pairs = state.iter().zip(&half_widths[row * width..]);
                        in_log_units(pairs.map(|(x, half)| x + side * half).collect())
                    });
                    // A column with a negative scale swaps the two.
                    more.extend(below.iter().zip(above).flat_map(|(a, b)| [a.min(b), a.max(b)]));
                }
                more.extend(energies.as_ref().map(|all| all[row]));
                let place = (run.first_sample() + start, step, run.time(start + step));
                let flag = self.outside.then_some(u8::from(outside[row]));
                let cells = (in_log_units(state.to_vec()), &euler, more, flag.as_slice());
                csv.serialize((csv_text(run.label()), place, cells))?;
                finite &= state.iter().all(|value| value.is_finite());
                counts.outside += usize::from(outside[row]);
            }
            counts.steps += rollout.steps;
            counts.diverged += usize::from(!finite);
        }
        Ok(())
    }
}
