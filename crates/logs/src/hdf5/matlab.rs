//! How MATLAB lays its variables out in HDF5. They are read as those of the older MAT files are.

use hdf5_pure::{DType, Dataset, Group, Object};

use super::{DEEPEST, Result, Walk};
use crate::limits;

const CLASS: &str = "MATLAB_class";
const OBJECT: &str = "a MATLAB object, such as a table or a timeseries";

impl Walk {
    /// The fields of a structure, or the variables of the file.
    pub(super) fn structure(&mut self, group: &Group, prefix: &str, depth: usize) -> Result<()> {
        let (datasets, groups) = (group.datasets()?, group.groups()?);
        if let Some(signals) = simulink_signals(group, &datasets)? {
            return self.signals(signals, prefix, depth);
        }
        for name in datasets {
            let field = Object::Dataset(Box::new(group.dataset(&name)?));
            self.variable(&field, &format!("{prefix}{name}"), depth)?;
        }
        // `#refs#` and `#subsystem#` hold the insides of cells and of objects.
        for name in groups.iter().filter(|name| !name.starts_with('#')) {
            self.variable(&Object::Group(group.group(name)?), &format!("{prefix}{name}"), depth)?;
        }
        Ok(())
    }

    fn variable(&mut self, object: &Object, name: &str, depth: usize) -> Result<()> {
        self.visited += 1;
        limits::ARRAYS.check(self.visited)?;
        let attributes = match object {
            Object::Group(group) if depth <= DEEPEST => group.attrs()?,
            Object::Dataset(dataset) if depth <= DEEPEST => dataset.attrs()?,
            _ => return Ok(()),
        };
        let has = |attribute: &str| attributes.contains_key(attribute);
        match (object, attributes.get(CLASS).and_then(|class| class.as_str())) {
            // An empty array holds its shape in place of values.
            _ if has("MATLAB_empty") => Ok(()),
            _ if has("MATLAB_sparse") => self.skip(name, "a sparse matrix"),
            _ if has("MATLAB_object_decode") => self.skip(name, OBJECT),
            (_, Some("char")) => self.skip(name, "text"),
            (Object::Group(group), _) => self.structure(group, &format!("{name}."), depth + 1),
            // A cell array, or one field of a structure array.
            (Object::Dataset(dataset), _) if dataset.dtype()? == DType::ObjectReference => {
                elements(dataset)?.iter().try_for_each(|cell| self.variable(cell, name, depth + 1))
            }
            (Object::Dataset(dataset), _) => self.dataset(dataset, name),
            _ => Ok(()),
        }
    }

    /// Adds each signal under its label, beside the structure that lists them.
    fn signals(
        &mut self,
        signals: Vec<(Object, String)>,
        prefix: &str,
        depth: usize,
    ) -> Result<()> {
        let name = prefix.trim_end_matches('.');
        let parent = name.rfind('.').map_or("", |dot| &name[..=dot]);
        for (number, (values, label)) in (1..).zip(signals) {
            let labelled = format!("{parent}{label}");
            let is_usable = !label.is_empty() && !self.places.contains_key(&labelled);
            let own = if is_usable { labelled } else { format!("{name}{number}") };
            self.variable(&values, &own, depth + 1)?;
        }
        Ok(())
    }
}

fn elements(references: &Dataset) -> Result<Vec<Object>> {
    limits::RUNS.check(references.shape()?.into_iter().fold(1, u64::saturating_mul))?;
    Ok(references.dereference()?)
}

/// The values and the label of each signal, if a structure is that of Simulink's logged signals.
fn simulink_signals(group: &Group, fields: &[String]) -> Result<Option<Vec<(Object, String)>>> {
    let has = |wanted: &str| fields.iter().any(|field| field == wanted);
    if !(has("values") && has("dimensions"))
        || group.dataset("values")?.dtype()? != DType::ObjectReference
    {
        return Ok(None);
    }
    let text = |label: Object| match label {
        Object::Dataset(label) if label.dtype().ok()? == DType::U16 => {
            let is_short = label.shape().ok()?.into_iter().fold(1, u64::saturating_mul) < 256;
            is_short
                .then(|| label.read_u16().ok())
                .flatten()
                .map(|units| String::from_utf16_lossy(&units))
        }
        _ => None,
    };
    let labels = if has("label") { elements(&group.dataset("label")?)? } else { Vec::new() };
    let labels = labels.into_iter().map(|label| text(label).unwrap_or_default());
    let values = elements(&group.dataset("values")?)?;
    Ok(Some(values.into_iter().zip(labels.chain(std::iter::repeat(String::new()))).collect()))
}
