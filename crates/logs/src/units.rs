//! Units as people write them in headers, and their factors to SI.

use std::f64::consts::{PI, TAU};

/// What a unit measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    /// Seconds.
    Time,
    /// Radians.
    Angle,
    /// Metres.
    Length,
    /// Radians per second.
    AngularSpeed,
    /// Metres per second.
    Speed,
    /// Forces, torques, currents, pure numbers and anything else.
    Other,
}

/// A unit that a header may name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    /// What it measures.
    pub dimension: Dimension,
    /// The size of the unit in SI units.
    pub factor: f64,
}

impl Unit {
    /// The unit that is written so, such as `deg/s` or `[mm]`, if it is known.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_matches(['(', ')', '[', ']']).trim();
        // Case tells milli from mega only here, where it also tells `Nm` from `nm`.
        match text.replace([' ', '·', '*', '.', '-'], "").as_str() {
            "Nm" | "NM" | "N" | "A" | "V" | "1" | "" => return Some(Self::other(1.0)),
            "mNm" | "Nmm" | "mN" | "mA" | "mV" => return Some(Self::other(1e-3)),
            "Ncm" => return Some(Self::other(1e-2)),
            "kN" | "kNm" => return Some(Self::other(1e3)),
            _ => {}
        }
        let text = text.to_lowercase().replace("_per_", "/").replace(" per ", "/");
        let inverse = ["s^-1", "s-1", "s⁻¹"].iter().find_map(|power| text.strip_suffix(power));
        let quotient = text.split_once(['/', '_']);
        let Some((top, bottom)) = inverse.map(|top| (top, "s")).or(quotient) else {
            return Self::simple(&text);
        };
        let top = Self::simple(top.trim_matches([' ', '*', '·', '.']))?;
        let bottom =
            Self::simple(bottom.trim()).filter(|unit| unit.dimension == Dimension::Time)?;
        let dimension = match top.dimension {
            Dimension::Angle => Dimension::AngularSpeed,
            Dimension::Length => Dimension::Speed,
            _ => return None,
        };
        Some(Self { dimension, factor: top.factor / bottom.factor })
    }

    fn other(factor: f64) -> Self {
        Self { dimension: Dimension::Other, factor }
    }

    fn simple(word: &str) -> Option<Self> {
        use Dimension::{Angle, AngularSpeed, Length, Speed, Time};
        let (dimension, factor) = match word {
            "s" | "sec" | "secs" | "second" | "seconds" | "sek" | "sekunden" => (Time, 1.0),
            "ms" | "msec" | "millis" | "millisecond" | "milliseconds" => (Time, 1e-3),
            "us" | "µs" | "μs" | "usec" | "micros" | "microsecond" | "microseconds" => {
                (Time, 1e-6)
            }
            "ns" | "nsec" | "nanos" | "nanosecond" | "nanoseconds" => (Time, 1e-9),
            "min" | "minute" | "minutes" => (Time, 60.0),
            "h" | "hour" | "hours" => (Time, 3600.0),
            "day" | "days" => (Time, 86_400.0),
            "rad" | "radian" | "radians" => (Angle, 1.0),
            "mrad" => (Angle, 1e-3),
            "deg" | "degree" | "degrees" | "°" | "º" | "grad" => (Angle, PI / 180.0),
            "rev" | "revs" | "turn" | "turns" | "revolutions" => (Angle, TAU),
            "m" | "meter" | "meters" | "metre" | "metres" => (Length, 1.0),
            "cm" | "centimeters" | "centimetres" => (Length, 1e-2),
            "mm" | "millimeters" | "millimetres" => (Length, 1e-3),
            "um" | "µm" | "μm" => (Length, 1e-6),
            "km" => (Length, 1e3),
            "in" | "inch" | "inches" => (Length, 0.0254),
            "ft" | "feet" => (Length, 0.3048),
            "rads" | "radps" => (AngularSpeed, 1.0),
            "dps" | "degps" => (AngularSpeed, PI / 180.0),
            "rpm" => (AngularSpeed, TAU / 60.0),
            "mps" => (Speed, 1.0),
            "mmps" => (Speed, 1e-3),
            _ => return None,
        };
        Some(Self { dimension, factor })
    }
}

/// A column's name without its unit, and the unit: `x (mm)`, `x [mm]`, `x / mm`, `x in mm`, `x_mm`.
pub fn split_unit(name: &str) -> (&str, Option<&str>) {
    let name = name.trim();
    for (open, close) in [('(', ')'), ('[', ']'), ('{', '}')] {
        let bracketed = name.strip_suffix(close).and_then(|rest| rest.rsplit_once(open));
        if let Some((stem, unit)) = bracketed {
            let index = unit.parse::<usize>().is_ok() && !(unit == "1" && stem.ends_with(' '));
            let stem = stem.trim_end_matches([' ', '_']);
            return if index || stem.is_empty() { (name, None) } else { (stem, Some(unit.trim())) };
        }
    }
    for mark in [" in ", "/", ",", "_", " "] {
        for (at, _) in name.match_indices(mark).filter(|(at, _)| *at > 0) {
            let (stem, unit) = (name[..at].trim(), name[at + mark.len()..].trim());
            // After an underscore these are more often plain words: `u_in`, `x_min`, `q_1`.
            let word = ["in", "min", "h", "rev", "turn", "grad", "ft", "second", "a", "v", "n"];
            let word = matches!(mark, "_" | " ") && word.contains(&unit.to_lowercase().as_str());
            let lettered = unit.chars().any(|c| c.is_alphabetic() || c == '°');
            if lettered && !word && Unit::parse(unit).is_some() {
                return (stem, Some(unit));
            }
        }
    }
    (name, None)
}
