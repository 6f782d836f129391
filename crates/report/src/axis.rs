//! An axis's range and ticks.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

/// Values beyond this size count as infinite, so that no span overflows.
const HUGE: f64 = 1e100;
/// The most characters of a name that fit along an axis.
const NAME_LENGTH: usize = 22;

#[derive(Clone, Debug)]
enum Scale {
    Linear,
    Log,
    Rows(Vec<String>),
}

/// What one direction of a [`Figure`](crate::Figure) measures. Its range follows the data.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(crate) title: String,
    scale: Scale,
    limits: [f64; 2],
}

impl Axis {
    /// An evenly divided axis.
    pub fn linear(name: &str, unit: &str) -> Self {
        let title = format!("{} ({unit})", shortened(name));
        Self { title, scale: Scale::Linear, limits: [f64::NEG_INFINITY, f64::INFINITY] }
    }

    /// A logarithmic axis. Values that are not positive are left out.
    pub fn log(name: &str, unit: &str) -> Self {
        Self { scale: Scale::Log, ..Self::linear(name, unit) }
    }

    /// A vertical axis on which the value `k` is the `k`th name from the top.
    pub fn rows<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Self {
        let names = names.into_iter().map(|name| shortened(name.as_ref())).collect();
        Self { title: String::new(), scale: Scale::Rows(names), ..Self::linear("", "") }
    }

    /// Keeps the range within limits, so that one runaway line does not flatten the others.
    pub fn within(self, low: f64, high: f64) -> Self {
        Self { limits: [low, high], ..self }
    }

    pub(crate) fn row_count(&self) -> Option<usize> {
        if let Scale::Rows(names) = &self.scale { Some(names.len()) } else { None }
    }

    /// A value's place along the axis, or NaN if it has none.
    pub(crate) fn place(&self, value: f64) -> f64 {
        match self.scale {
            _ if value.abs() > HUGE => f64::NAN,
            Scale::Linear => value,
            Scale::Log if value > 0.0 => value.log10(),
            Scale::Log => f64::NAN,
            Scale::Rows(_) => -value,
        }
    }

    /// The range that holds some places, with a margin as a share of it, and at most `most` ticks.
    pub(crate) fn ruler(&self, places: &[f64], margin: f64, most: usize) -> Ruler {
        if let Scale::Rows(names) = &self.scale {
            let ticks = names.iter().enumerate().map(|(row, name)| (-(row as f64), name.clone()));
            return Ruler { range: 0.5 - names.len().max(1) as f64..0.5, ticks: ticks.collect() };
        }
        // `max` and `min` pass over a limit that has no place.
        let [floor, ceiling] = self.limits.map(|limit| self.place(limit));
        let places = places.iter().map(|place| place.max(floor).min(ceiling));
        let low = places.clone().reduce(f64::min).unwrap_or(0.0);
        let high = places.reduce(f64::max).unwrap_or(1.0);
        let size = low.abs().max(high.abs());
        let pad = match self.scale {
            _ if high - low > 1e-9 * size + HUGE.recip() => margin * (high - low),
            Scale::Linear if size > HUGE.recip() => 0.5 * size,
            _ => 0.5,
        };
        let range = low - pad..high + pad;
        let ticks = match self.scale {
            Scale::Log => log_ticks(&range, most),
            _ => even_ticks(&range, most),
        };
        Ruler { range, ticks }
    }
}

fn shortened(name: &str) -> String {
    let letters: Vec<_> = name.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    if letters.len() <= NAME_LENGTH {
        return letters.iter().collect();
    }
    // Columns of one log often differ only at their ends.
    let (start, end) =
        (&letters[..NAME_LENGTH / 2 - 1], &letters[letters.len() - NAME_LENGTH / 2..]);
    start.iter().chain(&['…']).chain(end).collect()
}

/// Multiples of 1, 2 or 5 times a power of ten, fewer if their labels are long.
fn even_ticks(range: &Range<f64>, most: usize) -> Vec<(f64, String)> {
    let least_power = ((range.end - range.start) / most as f64).log10().floor() as i32;
    let size = range.start.abs().max(range.end.abs()).log10().floor() as i32;
    let ticks = |(power, factor): (i32, f64)| -> Vec<_> {
        let step = factor * 10_f64.powi(power);
        let label = |value: f64| match size {
            _ if value == 0.0 => "0".into(),
            -3..5 => format!("{value:.*}", (-power).max(0) as usize),
            _ => format!("{:.*}e{size}", (size - power).max(0) as usize, value / 10_f64.powi(size)),
        };
        let counts = (range.start / step).ceil() as i64..=(range.end / step).floor() as i64;
        counts.map(|count| count as f64 * step).map(|value| (value, label(value))).collect()
    };
    let fits = |ticks: &Vec<(f64, String)>| {
        let letters: usize = ticks.iter().map(|(_, label)| label.len().max(5)).sum();
        ticks.len() <= 2 || letters <= 5 * most
    };
    let steps = (least_power..).flat_map(|power| [1.0, 2.0, 5.0].map(|factor| (power, factor)));
    steps.map(ticks).find(fits).unwrap_or_default()
}

/// Powers of ten, with their doubles and halves where the range is short.
fn log_ticks(range: &Range<f64>, most: usize) -> Vec<(f64, String)> {
    let span = range.end - range.start;
    if span < 1.0 {
        let values = 10_f64.powf(range.start)..10_f64.powf(range.end);
        return even_ticks(&values, most).into_iter().map(|(x, text)| (x.log10(), text)).collect();
    }
    let factors: &[u8] = if 3.0 * span < most as f64 { &[1, 2, 5] } else { &[1] };
    let stride = (span / most as f64).ceil() as i32;
    let powers =
        (range.start.floor() as i32..=range.end as i32).filter(|power| power % stride == 0);
    let tick = |power: i32, factor: f64| {
        let label = match power {
            -3..4 => format!("{:.*}", (-power).max(0) as usize, factor * 10_f64.powi(power)),
            _ => format!("{factor}e{power}"),
        };
        (f64::from(power) + factor.log10(), label)
    };
    let ticks = powers.flat_map(|power| factors.iter().map(move |&k| tick(power, k.into())));
    ticks.filter(|(place, _)| (range.start..=range.end).contains(place)).collect()
}

/// A range of places and its labelled ticks, as a coordinate for plotters.
#[derive(Clone, Debug)]
pub(crate) struct Ruler {
    pub range: Range<f64>,
    ticks: Vec<(f64, String)>,
}

impl Ruler {
    /// The characters in the longest label.
    pub fn label_length(&self) -> usize {
        self.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0)
    }

    /// How far a place lies along the range, from 0 to 1.
    pub fn share(&self, place: f64) -> f64 {
        (place - self.range.start) / (self.range.end - self.range.start)
    }

    pub fn place(&self, share: f64) -> f64 {
        self.range.start + share * (self.range.end - self.range.start)
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, (first, last): (i32, i32)) -> i32 {
        first + (self.share(*place).clamp(0.0, 1.0) * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let bold = !hint.weight().allow_light_points();
        self.ticks.iter().map(|(place, _)| *place).filter(|_| bold).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format_ext(&self, place: &f64) -> String {
        let tick = self.ticks.iter().find(|tick| tick.0 == *place);
        tick.map(|(_, label)| label.clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_has_a_few_ticks_whose_labels_read_as_their_values() {
        let sizes = [0.0, 1e-30, 3e-7, 0.02, 0.7, 1.0, 12.5, 4e4, 1.7e9, 1e90];
        for (start, span) in sizes.iter().flat_map(|&a| sizes.map(|b| (a, b))) {
            for axis in [Axis::linear("x", "m"), Axis::log("x", "m")] {
                let places = [start, start + span].map(|value| axis.place(value));
                let places: Vec<_> = places.into_iter().filter(|x| x.is_finite()).collect();
                let ruler = axis.ruler(&places, 0.04, 7);
                assert!((1..=8).contains(&ruler.ticks.len()), "{ruler:?}");
                for (place, label) in &ruler.ticks {
                    let read = ruler.share(axis.place(label.parse().unwrap()));
                    assert!((read - ruler.share(*place)).abs() < 1e-3, "{ruler:?}");
                    assert!((-1e-6..1.0 + 1e-6).contains(&read), "{ruler:?}");
                }
            }
        }
    }
}
