//! Reading files as tables through the public interface.

mod decimals;
mod encodings;
mod finding;
mod packed;
mod sizes;
mod support;
mod workbooks;
