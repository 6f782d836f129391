//! Reading logs through the public interface.

mod real;
mod support;
