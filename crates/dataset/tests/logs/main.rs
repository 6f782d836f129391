//! Reading logs through the public interface.

mod autopilots;
mod binary;
mod blanks;
mod damage;
mod native;
mod propose;
mod real;
mod refusals;
mod robots;
mod rotations;
mod signals;
mod streams;
mod support;
mod text;
mod time;
