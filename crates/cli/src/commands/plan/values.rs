//! Numbers, ranges and states as they are typed on the command line.

use std::f64::consts::PI;

use cotangent::state::System;
use cotangent_workflow::{Error, named_state};

/// Behind an alias, clap takes the list as one argument.
pub type Values = Vec<f64>;

/// A state: all of its values in order, or some of them by name.
#[derive(Clone)]
pub enum State {
    Listed(Values),
    Named(Vec<(String, f64)>),
}

pub fn value(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let degrees = ["deg", "°"].iter().find_map(|unit| text.strip_suffix(unit));
    match (text, degrees) {
        ("pi" | "π", _) => Ok(PI),
        ("-pi" | "-π", _) => Ok(-PI),
        (_, Some(degrees)) => degrees.trim().parse().map(f64::to_radians),
        _ => text.parse(),
    }
    .map_err(|_| format!("\"{text}\" is not a number"))
}

pub fn values(text: &str) -> Result<Values, String> {
    text.split(',').map(value).collect()
}

pub fn range(text: &str) -> Result<[f64; 2], String> {
    let (low, high) = text.split_once(':').ok_or("a range is LOW:HIGH")?;
    Ok([value(low)?, value(high)?])
}

fn named<T>(text: &str, parse: fn(&str) -> Result<T, String>) -> Result<(String, T), String> {
    let (name, rest) = text.rsplit_once('=').ok_or(format!("\"{text}\" is not NAME=VALUE"))?;
    Ok((name.trim().into(), parse(rest)?))
}

pub fn named_value(text: &str) -> Result<(String, f64), String> {
    named(text, value)
}

pub fn named_range(text: &str) -> Result<(String, [f64; 2]), String> {
    named(text, range)
}

pub fn state(text: &str) -> Result<State, String> {
    match text.contains('=') {
        true => text.split(',').map(named_value).collect::<Result<_, _>>().map(State::Named),
        false => values(text).map(State::Listed),
    }
}

impl State {
    /// The whole state, as [`named_state`] completes it.
    pub fn whole(
        self,
        flag: &str,
        system: &System,
        other: Option<&[f64]>,
    ) -> Result<Values, Error> {
        match self {
            Self::Listed(values) => Ok(values),
            Self::Named(named) => named_state(flag, &named, system, other),
        }
    }
}
