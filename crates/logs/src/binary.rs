//! Numbers of any width and byte order.

/// Up to eight bytes as a whole number.
pub(crate) fn word(bytes: &[u8], big_endian: bool) -> u64 {
    let append = |word: u64, byte: &u8| word << 8 | u64::from(*byte);
    if big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) }
}

/// The value of an IEEE half-precision float, with NaN for infinity.
pub(crate) fn half(bits: u16) -> f32 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f32::from(bits & 1023));
    let size = match exponent {
        0 => fraction * 2_f32.powi(-24),
        31 => f32::NAN,
        _ => (1024.0 + fraction) * 2_f32.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}

/// The type of a number in a message. A whole number has its width in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    Signed(u8),
    Unsigned(u8),
    Single,
    Double,
}

impl Number {
    pub fn width(self) -> usize {
        match self {
            Self::Signed(width) | Self::Unsigned(width) => width.into(),
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    /// The value of [`width`](Self::width) bytes.
    #[inline]
    pub fn read(self, bytes: &[u8], big_endian: bool) -> f64 {
        let bits = match bytes.try_into() {
            Ok(eight) if !big_endian => u64::from_le_bytes(eight),
            _ => word(bytes, big_endian),
        };
        match self {
            Self::Signed(width) => {
                let spare = 64 - 8 * u32::from(width);
                ((bits << spare) as i64 >> spare) as f64
            }
            Self::Unsigned(_) => bits as f64,
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
        }
    }
}
