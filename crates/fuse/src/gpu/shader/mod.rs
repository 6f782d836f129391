//! Generates the WGSL shader that rolls a recurrence out, and sweeps back through it.
//!
//! A sample runs on a few threads, its *lanes*. A value lives in registers, in one of two ways:
//!
//! - A *scalar* is computed by every lane, so small irregular work needs no communication.
//! - A *pack* is a `vec4f` in each lane, and holds a wide layer's values at `4 × lanes` *places*.
//!   Like operations on values at the same place are one instruction.
//!
//! Lanes exchange values only where a dense layer or a scalar reads a pack. The pack then goes
//! through workgroup memory, behind a barrier. What the backward pass and the sums need is kept in
//! the step's *frame* in device memory, as *quads* of four floats.

mod dense;
mod layout;
mod listing;
mod packs;
mod rollout;
mod survey;
mod values;

use std::collections::{HashMap, HashSet};

pub(super) use self::layout::Shape;
use self::listing::Listing;
pub(super) use self::rollout::{Shader, generate};
use self::survey::Survey;
use super::sums::Sums;
use crate::graph::{Graph, Id};

/// Fewer like operations than this are cheaper as scalars.
const LEAST_PACKED: usize = 5;
/// Only a pack with this many values is worth moving some of them from other lanes.
const LEAST_MOVED: usize = 16;

/// A pack, and the place in it.
type Home = (usize, usize);

struct Pack {
    /// The node at each place. The other places hold arbitrary values.
    entries: Vec<Option<Id>>,
    /// The statement that computes it.
    statement: usize,
    is_shared: bool,
    /// Whether some of it has been read as scalars.
    is_unpacked: bool,
    /// Its first quad in the frame, if it is kept.
    kept: Option<usize>,
}

/// The lanes up to the last that holds one of a pack's entries.
fn lanes_of<T>(entries: &[Option<T>]) -> usize {
    entries.iter().rposition(Option::is_some).map_or(0, |place| place / 4 + 1)
}

/// A quad of the frame that holds scalars of one pass.
struct ScalarQuad {
    quad: usize,
    values: Vec<String>,
    /// The statement after which all of them are known.
    statement: usize,
}

/// The state of writing both passes of a step.
struct Writer<'a> {
    graph: &'a Graph,
    survey: &'a Survey,
    shape: Shape,
    /// Whether the driver is slow to compile loops that it can unroll.
    keeps_loops: bool,
    listing: Listing,
    /// The first node and the first statement of the pass that is being written.
    pass_start: (Id, usize),
    packs: Vec<Pack>,
    homes: HashMap<Id, Home>,
    /// The statement that computes each scalar.
    scalars: HashMap<Id, usize>,
    /// The step's inputs, in rising order.
    inputs: &'a [Id],
    /// The variables that this pass has loaded.
    loaded: HashSet<String>,
    /// The quads in a frame.
    frame: usize,
    scalar_quads: Vec<ScalarQuad>,
    /// For each pass, the entry of `scalar_quads` that is being filled.
    open_quads: [Option<usize>; 2],
    /// The float of the frame that holds each kept scalar.
    kept_scalars: HashMap<Id, usize>,
    /// The uniform nodes in the order in which the shader reads them. `None` is zero.
    packed: Vec<Option<Id>>,
    packed_blocks: HashMap<Vec<Option<Id>>, usize>,
    packed_scalars: HashMap<Id, usize>,
    sums: Sums,
}
