//! A signal over one step, and the delay and the lag that it passes through.

use burn::prelude::*;

use crate::ops::{columns, row};

/// The distance of Gauss's two points from the middle of an interval of length 1.
const GAUSS: f64 = 0.288_675_134_594_812_9;

/// The straight line that has a signal's mean and first moment over a step. It gives a mass the
/// same change of velocity and of position as the signal does.
#[derive(Clone)]
pub struct Signal {
    pub mean: Tensor<2>,
    /// Half the line's rise over the step, or `None` for a constant.
    pub tilt: Option<Tensor<2>>,
}

impl Signal {
    pub fn held(value: Tensor<2>) -> Self {
        Self { mean: value, tilt: None }
    }

    /// The line's value after a share of the step.
    pub fn at(&self, share: f64) -> Tensor<2> {
        match &self.tilt {
            Some(tilt) if share != 0.5 => self.mean.clone() + tilt.clone() * (2.0 * share - 1.0),
            _ => self.mean.clone(),
        }
    }

    /// The output of the lag `T ẋ = u − x` from `x = before`, for a time constant `T` in steps.
    ///
    /// This is the discontinuous Galerkin method of degree 1, which has order 3, is stable for every
    /// `T`, and passes the signal unchanged at `T = 0`. The lag ends at the result's end.
    pub fn lagged(&self, before: Tensor<2>, steps: Tensor<2>) -> Self {
        let (t, gap) = (steps, before - self.mean.clone());
        let tilt = self.tilt.clone().unwrap_or_else(|| gap.zeros_like());
        let determinant = t.clone() * (t.clone() * 2.0 + 4.0 / 3.0) + 1.0 / 3.0;
        let (first, second) = (t.clone() * gap.clone(), tilt / 3.0 - t.clone() * gap);
        let change = (t.clone() + 1.0 / 3.0) * first.clone() - t.clone() * second.clone();
        let tilt = (t.clone() * first + (t + 1.0) * second) / determinant.clone();
        Self { mean: self.mean.clone() + change / determinant, tilt: Some(tilt) }
    }
}

/// The latest values of some channels, `[batch, ages × channels]`, the newest first.
pub struct History {
    pub values: Tensor<2>,
    pub channels: usize,
}

impl History {
    pub fn new(newest: Tensor<2>, earlier: Option<Tensor<2>>) -> Self {
        let channels = newest.dims()[1];
        Self { values: Tensor::cat([newest].into_iter().chain(earlier).collect(), 1), channels }
    }

    fn ages(&self) -> usize {
        self.values.dims()[1] / self.channels
    }

    /// All but the oldest values, which are the earlier ones of the next step.
    pub fn kept(&self) -> Option<Tensor<2>> {
        (self.ages() > 1).then(|| columns(&self.values, 0..(self.ages() - 1) * self.channels))
    }

    /// `Σ weightsⱼ (valuesⱼ − newest)` over the first earlier ages. Differences keep a constant exact.
    pub fn weighed(&self, weights: Tensor<2>) -> Tensor<2> {
        let ([batch, _], ages, n) = (self.values.dims(), weights.dims()[1], self.channels);
        let earlier = columns(&self.values, n..(1 + ages) * n).reshape([batch, ages, n]);
        let gaps = earlier - columns(&self.values, 0..n).reshape([batch, 1, n]);
        (gaps * weights.reshape([1, ages, 1])).sum_dim(1).reshape([batch, n])
    }

    /// The signal in which each value is held for a step, `delay` steps late. With a `ramp` of 1,
    /// each change is spread over one step about that time. Both are `[1, 1]`.
    pub fn delayed(&self, delay: Tensor<2>, ramp: Option<Tensor<2>>) -> Signal {
        let newest = columns(&self.values, 0..self.channels);
        if self.ages() == 1 {
            return Signal::held(newest);
        }
        let ages: Vec<_> = (1..self.ages()).map(|age| age as f64).collect();
        let held = |delay: Tensor<2>| {
            let begins = delay - row(&ages, &newest);
            let [from, to] = [begins.clone(), begins + 1.0].map(|time| time.clamp(0.0, 1.0));
            let share = to.clone() - from.clone();
            [share.clone(), share * (to + from - 1.0) * 3.0]
        };
        let [mean, tilt] = match ramp {
            None => held(delay),
            Some(ramp) => {
                let [early, late] =
                    [-GAUSS, GAUSS].map(|by| held(delay.clone() + ramp.clone() * by));
                [0, 1].map(|moment| (early[moment].clone() + late[moment].clone()) / 2.0)
            }
        };
        Signal { mean: newest.clone() + self.weighed(mean), tilt: Some(self.weighed(tilt)) }
    }
}
