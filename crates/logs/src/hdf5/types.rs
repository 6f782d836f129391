//! The numbers in an element of a dataset, which may be a record of several.

use hdf5_pure::{Datatype, DatatypeByteOrder, FloatingPointType};

use crate::values::Kind;

/// A number, or a row of them, in each element.
pub(super) struct Leaf {
    pub name: String,
    /// Where in the element it starts, in bytes.
    pub offset: usize,
    pub count: usize,
    /// Its kind, its width and whether it is big-endian, or else what it holds.
    pub number: Result<(Kind, usize, bool), &'static str>,
}

/// The leaves of a type. The fields of a record follow `name` after a dot.
pub(super) fn leaves(name: String, offset: usize, datatype: &Datatype) -> Vec<Leaf> {
    let (count, item) = match datatype {
        Datatype::Compound { members, .. } => {
            let own = members.iter().flat_map(|member| {
                let offset = offset.saturating_add(member.byte_offset as usize);
                leaves(format!("{name}.{}", member.name), offset, &member.datatype)
            });
            return own.collect();
        }
        Datatype::Array { base_type, dimensions } if dimensions.len() == 1 => {
            (dimensions[0] as usize, &**base_type)
        }
        _ => (1, datatype),
    };
    vec![Leaf { name, offset, count, number: number(item) }]
}

fn number(datatype: &Datatype) -> Result<(Kind, usize, bool), &'static str> {
    const UNUSUAL: &str = "an unusual type";
    let width = datatype.type_size() as usize;
    let (kind, order) = match datatype {
        // h5py stores a flag as an enumeration.
        Datatype::Enumeration { base_type, .. } => return number(base_type),
        Datatype::FixedPoint(whole) if usize::from(whole.layout().bit_precision()) == 8 * width => {
            (
                if whole.layout().signed() { Kind::Signed } else { Kind::Unsigned },
                whole.byte_order(),
            )
        }
        Datatype::FloatingPoint(float) => {
            let order = float.byte_order();
            let usual = [
                FloatingPointType::ieee754_binary32(order),
                FloatingPointType::ieee754_binary64(order),
            ];
            if !usual.iter().any(|known| known.layout() == float.layout()) {
                return Err(UNUSUAL);
            }
            (Kind::Float, order)
        }
        Datatype::String { .. } | Datatype::VariableLength(_) => return Err("text"),
        _ => return Err(UNUSUAL),
    };
    let is_plain = kind.has_width(width) && order != DatatypeByteOrder::Vax;
    if is_plain { Ok((kind, width, order == DatatypeByteOrder::BigEndian)) } else { Err(UNUSUAL) }
}
