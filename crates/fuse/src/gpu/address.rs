//! Where a value lies. An address is one word: a sign, a space, and an index into that space.

pub(super) type Address = u32;

/// Set in an operand that is to be negated as it is read.
pub(super) const NEGATED: u32 = 1 << 31;
pub(super) const SPACE: u32 = 3 << 29;
pub(super) const INDEX: u32 = (1 << 29) - 1;

/// Workgroup memory. Until slots are assigned, the index numbers the instruction that makes it.
pub(super) const LOCAL: u32 = 0;
/// The scalars that all samples share: weights, what is made of them, and sums over samples.
pub(super) const UNIFORM: u32 = 1 << 29;
/// The current step's frame in device memory.
pub(super) const FRAME: u32 = 2 << 29;
/// The frame of the step after it.
pub(super) const NEXT_FRAME: u32 = 3 << 29;

/// Two constants at the start of workgroup memory.
pub(super) const ZERO: Address = 0;
pub(super) const ONE: Address = 1;
pub(super) const CONSTANTS: u32 = 2;

/// The instruction that makes the value, if it is one of those being scheduled.
pub(super) fn maker(address: Address) -> Option<usize> {
    let index = (address & INDEX).checked_sub(CONSTANTS)?;
    (address & SPACE == LOCAL).then_some(index as usize)
}
