//! Reading logs through the public interface.

mod binary;
mod blanks;
mod damage;
mod propose;
mod real;
mod refusals;
mod rotations;
mod signals;
mod support;
mod text;
mod time;
