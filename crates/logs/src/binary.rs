//! Numbers of any width and byte order.

use crate::array::Values;

/// Up to eight bytes as a whole number.
pub(crate) fn word(bytes: &[u8], big_endian: bool) -> u64 {
    let append = |word: u64, byte: &u8| word << 8 | u64::from(*byte);
    if big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) }
}

pub(crate) fn floats<'a>(
    items: impl Iterator<Item = &'a [u8]>,
    size: usize,
    big_endian: bool,
) -> Option<Values> {
    let words = items.map(|item| word(item, big_endian));
    match size {
        2 => Some(Values::Singles(words.map(|word| half(word as u16)).collect())),
        4 => Some(Values::Singles(words.map(|word| f32::from_bits(word as u32)).collect())),
        8 => Some(Values::Doubles(words.map(f64::from_bits).collect())),
        _ => None,
    }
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

pub(crate) fn integers<'a>(
    items: impl Iterator<Item = &'a [u8]>,
    size: usize,
    big_endian: bool,
    signed: bool,
) -> Option<Values> {
    let spare = 64 - 8 * Some(size).filter(|size| (1..=8).contains(size))?;
    let value = |word: u64| match signed {
        true => (word << spare) as i64 >> spare,
        false => word.try_into().unwrap_or(i64::MIN),
    };
    Some(Values::Integers(items.map(|item| value(word(item, big_endian))).collect(), None))
}
