//! Text tables, recognised by their content.

mod blanks;
mod blocks;
mod body;
mod decimal;
mod dialect;
mod names;
mod open;
mod preamble;
mod rows;

pub(crate) use open::{open, open_rendered};
