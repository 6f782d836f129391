//! Groups that each have a clock of their own, as the streams of one log.

use std::collections::{BTreeMap, BTreeSet};

use crate::arrays::{self, Variable, Variables};
use crate::error::Result;
use crate::options::ReadOptions;
use crate::table::Sheet;
use crate::tables::{self, Member};

fn group_of(variable: &Variable) -> Option<(&str, &str)> {
    variable.name.rsplit_once('.')
}

/// The groups with a time variable, if there are several and they do not all hold the same signals.
fn clocked_groups(variables: &[Variable], options: &ReadOptions) -> Option<Vec<String>> {
    let clocks = variables.iter().filter(|variable| variable.is_time(options));
    let mut groups: BTreeMap<&str, BTreeSet<&str>> =
        clocks.filter_map(group_of).map(|(group, _)| (group, BTreeSet::new())).collect();
    for (group, name) in variables.iter().filter_map(group_of) {
        groups.entry(group).and_modify(|names| names.extend([name]));
    }
    let first = groups.values().next()?;
    let are_streams = groups.values().any(|names| names != first)
        && variables.iter().all(|variable| variable.runs.len() == 1);
    are_streams.then(|| groups.into_keys().map(str::to_owned).collect())
}

/// The file as streams if its groups are such and none is picked, and otherwise as one table.
pub(super) fn sheet(
    format: &'static str,
    mut variables: Variables,
    picked: Option<&str>,
    options: &ReadOptions,
) -> Result<Sheet> {
    let Some(groups) = clocked_groups(&variables.arrays, options).filter(|_| picked.is_none())
    else {
        return arrays::sheet(format, variables, picked, options);
    };
    let (mut members, mut left_out) = (Vec::new(), Vec::new());
    for name in groups {
        let is_member =
            |variable: &mut Variable| group_of(variable).is_some_and(|own| own.0 == name);
        let arrays = variables.arrays.extract_if(.., is_member).collect();
        let sheet =
            arrays::sheet(format, Variables { arrays, ..Variables::default() }, None, options)?;
        let header = sheet.header.clone();
        left_out.extend(header.left_out.iter().cloned());
        members.push(Member { place: name.clone(), name, header, open: Box::new(|| Ok(sheet)) });
    }
    let mut sheet = tables::combine(format, members, None)?;
    left_out.extend(variables.arrays.into_iter().map(|variable| variable.name));
    sheet.header.left_out = left_out;
    Ok(sheet)
}
