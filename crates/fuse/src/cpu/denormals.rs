//! Flushes denormal numbers to zero. Fading gradients make many, and some x86 processors take a
//! hundred times as long over each.
#![allow(unsafe_code, reason = "the mode is a processor register")]

/// While this lives, its thread flushes denormals. Other processors need no such mode.
pub(super) struct Flushing {
    #[cfg(target_arch = "x86_64")]
    before: u32,
}

#[cfg(not(target_arch = "x86_64"))]
impl Flushing {
    pub fn start() -> Self {
        Self {}
    }
}

#[cfg(target_arch = "x86_64")]
impl Flushing {
    /// MXCSR's bits for denormal results and denormal operands.
    const BITS: u32 = 0x8040;

    pub fn start() -> Self {
        let mut before = 0_u32;
        // SAFETY: every x86-64 processor has the register, and the pointer is to a `u32`.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut before, options(nostack)) };
        Self::set(before | Self::BITS);
        Self { before }
    }

    fn set(mode: u32) {
        // SAFETY: as in `start`. The compiler assumes the default mode, so a denormal may be
        // flushed or not; no index or branch that guards memory depends on one.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

#[cfg(target_arch = "x86_64")]
impl Drop for Flushing {
    fn drop(&mut self) {
        Self::set(self.before);
    }
}
