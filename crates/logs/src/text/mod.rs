//! Text tables, recognised by their content.

mod blocks;
mod body;
mod dialect;
mod names;
mod open;
mod preamble;
mod rows;

pub(crate) use open::{open, open_rendered};
