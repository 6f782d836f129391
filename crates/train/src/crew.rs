//! Several models' Adam steps at once: in the same dispatches on a GPU, and side by side on the
//! CPU's threads. Each model takes the steps that it would take alone.

use std::sync::atomic::Ordering;

use cotangent_core::Dynamics;
use cotangent_fuse::Scan;
use rayon::prelude::*;

use crate::adam::Adam;
use crate::trainer::Course;
use crate::{Backend, Split, TrainConfig, TrainError, Trainer, choice};

/// Hears of a trainer's index, its step, and the latest mean loss that is known.
pub(crate) type Report<'a> = dyn FnMut(usize, usize, Option<f64>) -> Result<(), TrainError> + 'a;

/// Several [`Trainer`]s on the same data that step together, as an ensemble's members do.
pub struct Crew<'a>(Vec<Trainer<'a>>);

impl<'a> Crew<'a> {
    /// Compiles each model's training step.
    ///
    /// # Errors
    /// If a setting or the data does not suit a model.
    pub fn new<M: Dynamics + 'static>(
        members: &'a [(M, TrainConfig)],
        split: &'a Split,
        backend: &Backend,
    ) -> Result<Self, TrainError> {
        let mut trainers = Vec::new();
        for (model, config) in members {
            trainers.push(Trainer::beside(&trainers, model, split, config, backend)?);
        }
        Ok(Self(trainers))
    }

    /// The members, in the order in which they were given.
    pub fn members(&self) -> &[Trainer<'a>] {
        &self.0
    }

    /// As [`Trainer::choose_device`], for all members.
    pub fn choose_device(&mut self) {
        choice::choose_device(&mut self.0.iter_mut().collect::<Vec<_>>());
    }

    /// As [`Trainer::run`], for each member.
    ///
    /// # Errors
    /// If the GPU fails.
    pub fn run(&mut self, count: usize) -> Result<Vec<Option<f64>>, TrainError> {
        let counts = vec![count; self.0.len()];
        advance(&mut self.0.iter_mut().collect::<Vec<_>>(), &counts, &mut |_, _, _| Ok(()))?;
        Ok(self.0.iter().map(|trainer| trainer.last_loss).collect())
    }

    pub(crate) fn into_members(self) -> Vec<Trainer<'a>> {
        self.0
    }
}

/// The indices of the trainers on a GPU, in groups that have one program and one step.
pub(crate) fn gpu_groups(trainers: &[&mut Trainer]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (index, trainer) in trainers.iter().enumerate().filter(|(_, own)| own.remote().is_some()) {
        let is_own = |group: &&mut Vec<usize>| {
            let first = &trainers[group[0]];
            first.step == trainer.step
                && first.problem.engine.shares_remote_with(&trainer.problem.engine)
        };
        match groups.iter_mut().find(is_own) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    groups
}

/// Takes each trainer's number of steps, up to its first that is not finite, and sets its
/// `last_loss`. Trainers that share a GPU program and are at the same step must have the same number.
pub(crate) fn advance(
    trainers: &mut [&mut Trainer],
    counts: &[usize],
    report: &mut Report,
) -> Result<(), TrainError> {
    let mut adams: Vec<_> = trainers.iter().map(|trainer| trainer.adam.clone()).collect();
    let mut totals = vec![0.0; trainers.len()];
    for group in gpu_groups(trainers) {
        let (first, lead) = (group[0], &trainers[group[0]]);
        let mut steps = (lead.step..lead.step + counts[first]).map(|step| {
            report(first, step + 1, lead.last_loss)?;
            let courses = group.iter().map(|&index| trainers[index].course());
            Ok(courses.map(|course| (course.draw(step), course.update(step))).collect())
        });
        let mut own: Vec<_> = group.iter().map(|&index| adams[index].clone()).collect();
        let remote = lead.remote().expect("the group is on a GPU");
        let losses = remote.descend(&mut own, &lead.problem.windows, &mut steps)?;
        for ((&index, adam), loss) in group.iter().zip(own).zip(losses) {
            (adams[index], totals[index]) = (adam, loss);
        }
    }

    let on_cpu = trainers.iter().zip(adams.iter_mut().zip(&mut totals)).enumerate();
    let on_cpu: Vec<_> = on_cpu.filter(|(_, (trainer, _))| trainer.remote().is_none()).collect();
    let (is_alone, mut side_by_side) = (on_cpu.len() == 1, Vec::new());
    for (index, (trainer, (adam, total))) in on_cpu {
        let (engine, steps) = (&trainer.problem.engine, trainer.step..trainer.step + counts[index]);
        let stint = Stint { course: trainer.course(), steps, adam, total };
        match engine.fused().filter(|_| !is_alone) {
            Some(fused) => side_by_side.push((stint, fused, &*trainer.problem.stop)),
            None => stint.run(engine.scan(), |step, loss| report(index, step, Some(loss)))?,
        }
    }
    let was_shared = !side_by_side.is_empty();
    let finished =
        side_by_side.into_par_iter().with_max_len(1).try_for_each(|(stint, fused, stop)| {
            stint.run(fused, |_, _| if stop.load(Ordering::Relaxed) { Err(()) } else { Ok(()) })
        });
    if was_shared {
        // After a stop, this is also what writes the checkpoint.
        report(0, trainers[0].step + counts[0], Some(totals[0] / counts[0] as f64))?;
    }
    finished.map_err(|()| TrainError::Interrupted)?;

    for ((trainer, &count), (adam, total)) in
        trainers.iter_mut().zip(counts).zip(adams.into_iter().zip(totals))
    {
        let taken = adam.moments.time - trainer.adam.moments.time;
        trainer.last_loss = (taken == count).then(|| total / count as f64);
        (trainer.adam, trainer.step) = (adam, trainer.step + taken);
    }
    Ok(())
}

/// Some steps of one trainer on the CPU.
struct Stint<'a> {
    course: Course<'a>,
    steps: std::ops::Range<usize>,
    adam: &'a mut Adam,
    /// The sum of their losses.
    total: &'a mut f64,
}

impl Stint<'_> {
    /// Tells `report` of each step, with the mean loss so far.
    fn run<E>(
        self,
        scan: &dyn Scan,
        mut report: impl FnMut(usize, f64) -> Result<(), E>,
    ) -> Result<(), E> {
        for (taken, step) in (1..).zip(self.steps) {
            let Some(loss) = self.course.take(step, scan, self.adam) else { break };
            *self.total += loss;
            report(step + 1, *self.total / f64::from(taken))?;
        }
        Ok(())
    }
}
