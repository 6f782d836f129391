//! A physical parameter with its name, its unit and its weights.

use std::sync::Arc;

use burn::module::{Param, ParamId};
use burn::prelude::*;

use super::Setting;
use crate::ops::{row, values};
use crate::{Init, ModelError};

/// A limit that is this many typical sizes away never binds.
const UNLIMITED: f64 = 1e4;

/// How a parameter's weight moves it, and where it has no effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Range {
    /// It moves by its size for each unit of weight, within these bounds. Zero has no effect.
    Between(f64, f64),
    /// It keeps its sign, and moves by a factor of e for each unit. It starts at its size.
    Factor,
    /// As a factor, but it has no effect when it is very large.
    Limit,
}

impl Range {
    /// Any value.
    pub const SIGNED: Self = Self::Between(f64::NEG_INFINITY, f64::INFINITY);
    /// Zero or more.
    pub const AMOUNT: Self = Self::Between(0.0, f64::INFINITY);
}

/// The port or joint that one of a parameter's values belongs to.
#[derive(Clone, Debug)]
pub struct Owner {
    /// Its column, or nothing for a value that all share.
    pub name: String,
    /// The value's unit.
    pub unit: String,
    /// How large such a value typically is.
    pub size: f64,
}

impl Owner {
    /// Puts the three together.
    pub fn new(name: impl ToString, unit: impl ToString, size: f64) -> Self {
        Self { name: name.to_string(), unit: unit.to_string(), size }
    }
}

#[derive(Debug)]
struct Scale {
    key: String,
    range: Range,
    owners: Vec<Owner>,
    start: Vec<f64>,
}

/// A physical parameter: one value for each owner, fixed or fitted.
#[derive(Module, Debug)]
pub struct Dial {
    /// Zero at the start values.
    turn: Option<Param<Tensor<2>>>,
    #[module(skip)]
    scale: Arc<Scale>,
}

impl Dial {
    /// The parameter that a setting asks for, if any. `key` is the setting's, under `[model]`.
    ///
    /// # Errors
    /// If the setting's values are out of range, or are not one for each owner.
    pub fn new(
        (key, setting): (&'static str, &Setting),
        range: Range,
        owners: Vec<Owner>,
        init: &Init,
    ) -> Result<Option<Self>, ModelError> {
        let (Setting::Fit(given) | Setting::Fixed(given)) = setting else { return Ok(None) };
        let count = owners.len();
        ModelError::check(count > 0, key, "the system has no column that it applies to")?;
        let neutral = |owner: &Owner| match range {
            Range::Between(low, high) => 0.0_f64.clamp(low, high),
            Range::Factor => owner.size,
            Range::Limit => UNLIMITED * owner.size,
        };
        let start = match given[..] {
            _ if setting.is_open() => owners.iter().map(neutral).collect(),
            [all] => vec![all; count],
            _ => given.clone(),
        };
        let cause = format!("has {} values, and needs one or {count}", given.len());
        ModelError::check(start.len() == count, key, cause)?;
        for &value in &start {
            let (allowed, rule) = match range {
                Range::Between(low, high) => {
                    ((low..=high).contains(&value), format!("from {low} to {high}"))
                }
                Range::Factor => (value != 0.0, "a number other than 0".into()),
                Range::Limit => (value > 0.0, "positive".into()),
            };
            ModelError::check(
                allowed && value.abs() < 1e30,
                key,
                format!("{value} is not {rule}"),
            )?;
        }
        let turn = matches!(setting, Setting::Fit(_)).then(|| init.zeros([1, count]));
        Ok(Some(Self { turn, scale: Arc::new(Scale { key: key.into(), range, owners, start }) }))
    }

    /// The same parameter under a key that is known only at run time.
    pub(super) fn with_key(self, key: String) -> Self {
        let Scale { range, owners, start, .. } = &*self.scale;
        let (range, owners, start) = (*range, owners.clone(), start.clone());
        Self { scale: Arc::new(Scale { key, range, owners, start }), ..self }
    }

    /// The setting's key, such as `actuator.delay`.
    pub fn key(&self) -> &str {
        &self.scale.key
    }

    /// Whom each value belongs to.
    pub fn owners(&self) -> &[Owner] {
        &self.scale.owners
    }

    /// The values before any fitting.
    pub fn start(&self) -> &[f64] {
        &self.scale.start
    }

    /// The id of its weights, unless it is fixed.
    pub fn id(&self) -> Option<ParamId> {
        self.turn.as_ref().map(|turn| turn.id)
    }

    /// The values, `[1, owners]`.
    pub fn value(&self, like: &Tensor<2>) -> Tensor<2> {
        let Scale { range, owners, start, .. } = &*self.scale;
        let (start, Some(turn)) = (row(start, like), &self.turn) else { return row(start, like) };
        let Range::Between(low, high) = *range else { return start * turn.val().exp() };
        let sizes: Vec<_> = owners.iter().map(|owner| owner.size).collect();
        (start + turn.val() * row(&sizes, like)).clamp(low.max(-1e30), high.min(1e30))
    }

    /// The values on the host.
    pub fn values(&self) -> Vec<f64> {
        let Scale { range, owners, start, .. } = &*self.scale;
        let Some(turn) = &self.turn else { return start.clone() };
        let value = |((start, owner), turn): ((&f64, &Owner), f64)| match *range {
            Range::Between(low, high) => (start + turn * owner.size).clamp(low, high),
            _ => start * turn.exp(),
        };
        start.iter().zip(owners).zip(values(turn.val())).map(value).collect()
    }

    /// Their mean.
    pub fn mean(&self) -> f64 {
        self.values().iter().sum::<f64>() / self.owners().len() as f64
    }

    /// The weight at the lower end of one owner's range.
    pub fn least_weight(&self, owner: usize) -> f64 {
        match self.scale.range {
            Range::Between(low, _) => self.weight_for(owner, low),
            Range::Factor | Range::Limit => f64::NEG_INFINITY,
        }
    }

    /// The weight at which one owner's value is `value`.
    pub fn weight_for(&self, owner: usize, value: f64) -> f64 {
        let Scale { range, owners, start, .. } = &*self.scale;
        match range {
            Range::Between(..) => (value - start[owner]) / owners[owner].size,
            _ => (value / start[owner]).ln(),
        }
    }
}
