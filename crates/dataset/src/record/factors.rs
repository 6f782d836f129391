//! The factors that put a log's columns in SI units.

use std::collections::BTreeMap;

use cotangent_logs::units::{Dimension, Unit};
use cotangent_logs::wording::quoted;
use cotangent_logs::{DataError, ErrorKind, Header, Heading, Result};

use super::Record;
use crate::config::DataConfig;
use crate::layout::{Layout, Origin};

impl Record {
    pub(super) fn choose_factors(
        &mut self,
        header: &Header,
        sources: &[Option<usize>],
        layout: &Layout,
        options: &DataConfig,
        usual_units: &BTreeMap<String, String>,
    ) -> Result<()> {
        let units = header.by_column(&options.units);
        let scales = header.by_column(&options.scale);
        for (entry, (origin, source)) in layout.origins.iter().zip(sources).enumerate() {
            let (Origin::Column(name, needed), Some(index)) = (origin, *source) else { continue };
            let heading = &header.columns[index];
            let mut factor = scales[index].copied().unwrap_or(1.0);
            if let Some(text) = units[index] {
                let unit = Unit::parse(text).ok_or_else(|| {
                    DataError::config(format!("data.units has the unknown unit {}", quoted(text)))
                        .with_help("give its factor to SI units in data.scale instead")
                        .blaming(text)
                })?;
                factor *= fitting(unit, text, *needed, heading).map_err(|e| e.blaming(text))?;
            } else if scales[index].is_none() {
                let usual = usual_units.get(name).map(String::as_str);
                let Some(text) = heading.unit().or(usual) else { continue };
                let Some(unit) = Unit::parse(text) else {
                    if *needed != Dimension::Other {
                        let (name, text) = (quoted(&heading.name), quoted(text));
                        self.remarks.warnings.push(format!(
                            "column {name} has the unknown unit {text} and is taken as SI; \
                             data.scale converts it"
                        ));
                    }
                    continue;
                };
                factor = match fitting(unit, text, *needed, heading) {
                    // In `theta_m` the suffix is no unit.
                    Err(_) if heading.name.ends_with(&format!("_{text}")) && text.len() == 1 => 1.0,
                    other => other.map_err(|error| error.blaming(name))?,
                };
                if factor != 1.0 {
                    self.header_units.insert(name.clone(), text.to_owned());
                    let why =
                        if heading.unit().is_none() { ", as in the training logs" } else { "" };
                    let note = format!("column {} is converted from {text}{why}", quoted(name));
                    self.remarks.notes.push(note);
                }
            }
            self.factors[entry] = factor;
        }
        Ok(())
    }
}

fn fitting(unit: Unit, text: &str, needed: Dimension, heading: &Heading) -> Result<f64> {
    let role = match needed {
        _ if unit.dimension == needed => return Ok(unit.factor),
        Dimension::Angle => "an angle",
        Dimension::Length => "a length",
        Dimension::AngularSpeed => "an angular velocity",
        Dimension::Speed => "a velocity",
        Dimension::Time | Dimension::Other => return Ok(unit.factor),
    };
    if matches!(text.trim(), "1" | "-") {
        return Ok(1.0);
    }
    Err(DataError::new(
        ErrorKind::Column,
        format!("it is in {}, and is used as {role}", quoted(text)),
    )
    .in_column(&heading.name)
    .with_help("check the block's kind, or state the unit in data.units or a factor in data.scale"))
}
