//! Expressions for a node's value, wherever it is: in a register, in another lane, in the frame or
//! among the uniforms.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::listing::Share;
use super::{Home, LEAST_PACKED, Pack, ScalarQuad, Writer, lanes_of};
use crate::graph::{Id, Node};
use crate::op::Op;

pub(super) const COMPONENTS: [char; 4] = ['x', 'y', 'z', 'w'];

/// Where some places of an operand come from.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Pack(usize),
    Uniforms,
    /// Inputs whose columns are their places plus this, modulo 2³².
    Inputs(u32),
    Scalars,
}

impl Writer<'_> {
    /// The node, or the uniform one of which it is a copy.
    pub(super) fn origin(&self, id: Id) -> Id {
        if let Node::Apply(Op::Spread, [of, ..]) = self.graph.node(id) { of } else { id }
    }

    pub(super) fn home(&self, id: Id) -> Option<Home> {
        self.homes.get(&id).copied()
    }

    pub(super) fn is_from_earlier_pass(&self, id: Id) -> bool {
        id < self.pass_start.0
    }

    /// Ends a statement that has declared `r{n}` for the next pack `n`.
    pub(super) fn define_pack(&mut self, entries: Vec<Option<Id>>) {
        let (pack, statement) = (self.packs.len(), self.listing.end());
        let placed = entries.iter().enumerate().filter_map(|(place, id)| Some(((*id)?, place)));
        self.homes.extend(placed.map(|(id, place)| (id, (pack, place))));
        let (is_shared, is_unpacked) = (false, false);
        self.packs.push(Pack { entries, statement, is_shared, is_unpacked, kept: None });
    }

    pub(super) fn define_scalar(&mut self, id: Id, instructions: usize, value: &str) {
        self.listing.line(instructions, format_args!("let n{id} = {value};"));
        self.scalars.insert(id, self.listing.end());
    }

    /// Declares a variable, once in a pass, whose value may be fetched early.
    fn load(&mut self, name: String, value: &str) -> String {
        if self.loaded.insert(name.clone()) {
            self.listing.instructions += 2;
            writeln!(self.listing.next.loads, "let {name} = {value};").expect("strings grow");
        }
        name
    }

    /// An `f32` that every lane has.
    pub(super) fn scalar(&mut self, id: Id) -> String {
        let id = self.origin(id);
        if !self.graph.varies(id) {
            return self.uniform(id);
        }
        if let Ok(column) = self.inputs.binary_search(&id) {
            let read = match column + 1 == self.inputs.len() {
                true => format!("last_input(data[row + {column}u], t, pick)"),
                false => format!("data[row + {column}u]"),
            };
            return self.load(format!("n{id}"), &read);
        }
        if self.is_from_earlier_pass(id) {
            let float = self.keep(id);
            let quad = float / 4;
            let name = self.load(format!("k{quad}"), &format!("frames[f + {quad}u * W]"));
            return format!("{name}.{}", COMPONENTS[float % 4]);
        }
        let Some((pack, place)) = self.home(id) else { return format!("n{id}") };
        let (lane, name) = (place / 4, format!("x{pack}_{}", place / 4));
        self.packs[pack].is_unpacked = true;
        if self.loaded.insert(name.clone()) {
            self.share(pack);
            self.listing.line(1, format_args!("let {name} = exchange[s{pack} + {lane}u * W];"));
        }
        format!("{name}.{}", COMPONENTS[place % 4])
    }

    fn uniform(&mut self, id: Id) -> String {
        if let Some(value) = self.graph.value(id).filter(|value| value.is_finite()) {
            return format!("({value:e}f)");
        }
        let float = self.packed_scalars.get(&id).copied().unwrap_or_else(|| {
            // The last scalar's quad may have room.
            let room = self.packed_scalars.values().max().map(|last| last + 1);
            let float = room.filter(|float| float % 4 > 0).unwrap_or(self.packed.len());
            self.packed.resize(self.packed.len().max(float / 4 * 4 + 4), None);
            self.packed[float] = Some(id);
            self.packed_scalars.insert(id, float);
            float
        });
        self.listing.instructions += 1;
        format!("store[u + {}u].{}", float / 4, COMPONENTS[float % 4])
    }

    /// The first quad of some uniform nodes, which are whole quads.
    pub(super) fn uniforms(&mut self, block: Vec<Option<Id>>) -> usize {
        *self.packed_blocks.entry(block).or_insert_with_key(|block| {
            self.packed.extend(block);
            (self.packed.len() - block.len()) / 4
        })
    }

    /// Lets the next statement read a pack from `exchange[s{pack} + lane × W]`. Its arbitrary
    /// places hold zero there, since a dense layer multiplies whole quads.
    pub(super) fn share(&mut self, pack: usize) {
        self.listing.next.reads.push(pack);
        let Pack { entries, statement, is_shared, .. } = &mut self.packs[pack];
        if !std::mem::replace(is_shared, true) {
            let lanes = lanes_of(entries);
            let filled: Vec<_> = (0..4 * lanes).filter(|&at| entries[at].is_some()).collect();
            let value = match filled.len() == 4 * lanes {
                true => format!("r{pack}"),
                false => format!("select(vec4f(), r{pack}, {})", mask(&filled)),
            };
            self.listing.statements[*statement].shares.push(Share { pack, lanes, value });
        }
    }

    /// A `vec4f` that has the given nodes at their places.
    pub(super) fn vector(&mut self, entries: &[Option<Id>]) -> String {
        let entries: Vec<_> = entries.iter().map(|id| id.map(|id| self.origin(id))).collect();
        let mut sources = BTreeMap::<_, Vec<_>>::new();
        let placed = || entries.iter().enumerate().filter_map(|(at, id)| Some((at, (*id)?)));
        let logged = &self.inputs[..self.inputs.len().saturating_sub(1)];
        let shift = |place: usize, id: Id| {
            logged.binary_search(&id).ok().map(|column| column.wrapping_sub(place) as u32)
        };
        let is_common =
            |by| placed().filter(|&(at, id)| shift(at, id) == Some(by)).count() >= LEAST_PACKED;
        for (place, id) in placed() {
            let source = match (self.home(id), shift(place, id)) {
                (Some((pack, home)), _) if home == place => Source::Pack(pack),
                (_, Some(by)) if is_common(by) => Source::Inputs(by),
                _ if self.graph.varies(id) => Source::Scalars,
                _ => Source::Uniforms,
            };
            sources.entry(source).or_default().push(place);
        }
        let mut whole: Option<String> = None;
        for (source, places) in sources {
            let mut own = vec![None; places[places.len() - 1] / 4 * 4 + 4];
            places.iter().for_each(|&place| own[place] = entries[place]);
            let first = entries[places[0]].expect("the place is filled");
            let part = match source {
                Source::Pack(pack) => self.pack(pack),
                _ if own.iter().flatten().all(|&id| id == first) => {
                    format!("vec4f({})", self.scalar(first))
                }
                Source::Uniforms => {
                    self.listing.instructions += 1;
                    format!("store[u + {}u + lane]", self.uniforms(own))
                }
                Source::Inputs(by) => {
                    self.load(format!("l{by}"), &format!("inputs_at(row, place + {by}u)"))
                }
                Source::Scalars => self.gathered(&own),
            };
            whole = Some(match whole {
                Some(others) => self.chosen(&others, &part, &mask(&places)),
                None => part,
            });
        }
        whole.expect("a pack is not empty")
    }

    fn pack(&mut self, pack: usize) -> String {
        if self.packs[pack].statement >= self.pass_start.1 {
            return format!("r{pack}");
        }
        let (first, last) = (self.keep_pack(pack), lanes_of(&self.packs[pack].entries) - 1);
        self.load(format!("r{pack}"), &format!("frames[f + ({first}u + min(lane, {last}u)) * W]"))
    }

    /// Each lane picks its own four scalars.
    fn gathered(&mut self, entries: &[Option<Id>]) -> String {
        let mut whole: Option<String> = None;
        for (lane, four) in entries.chunks(4).enumerate().filter(|(_, four)| lanes_of(four) > 0) {
            let value = |id: &Option<Id>| id.map_or("0f".into(), |id| self.scalar(id));
            let part = format!("vec4f({})", four.iter().map(value).collect::<Vec<_>>().join(", "));
            whole = Some(match whole {
                Some(others) => self.chosen(&others, &part, &format!("lane == {lane}u")),
                None => part,
            });
        }
        whole.expect("there are scalars")
    }

    fn chosen(&mut self, otherwise: &str, then: &str, condition: &str) -> String {
        let name = format!("v{}_{}", self.listing.statements.len(), self.listing.next.text.len());
        self.listing
            .line(5, format_args!("let {name} = select({otherwise}, {then}, {condition});"));
        name
    }

    /// The float of the frame in which a node is stored, from the pass that computes it.
    pub(super) fn keep(&mut self, id: Id) -> usize {
        if let Some((pack, place)) = self.home(id) {
            return 4 * self.keep_pack(pack) + place;
        }
        if let Some(&float) = self.kept_scalars.get(&id) {
            return float;
        }
        let (value, statement) = match self.scalars.get(&id) {
            Some(&statement) => (format!("n{id}"), statement),
            None => (self.scalar(id), self.listing.end()),
        };
        let open = &mut self.open_quads[usize::from(statement >= self.pass_start.1)];
        if open.is_none_or(|at| self.scalar_quads[at].values.len() == 4) {
            *open = Some(self.scalar_quads.len());
            self.scalar_quads.push(ScalarQuad { quad: self.frame, values: Vec::new(), statement });
            self.frame += 1;
        }
        let quad = &mut self.scalar_quads[open.expect("a quad has been opened")];
        let float = 4 * quad.quad + quad.values.len();
        quad.values.push(value);
        quad.statement = quad.statement.max(statement);
        self.kept_scalars.insert(id, float);
        float
    }

    fn keep_pack(&mut self, pack: usize) -> usize {
        let Pack { entries, statement, kept, .. } = &mut self.packs[pack];
        *kept.get_or_insert_with(|| {
            let (first, lanes) = (self.frame, lanes_of(entries));
            self.frame += lanes;
            self.listing.instructions += 2;
            let write = format_args!("frames[f + ({first}u + lane) * W] = r{pack};");
            self.listing.statements[*statement].stores.push_str(&self.shape.only(lanes, write));
            first
        })
    }

    /// Writes the stores of the kept scalars, once all of them are known.
    pub(super) fn store_kept_scalars(&mut self) {
        for ScalarQuad { quad, mut values, statement } in std::mem::take(&mut self.scalar_quads) {
            values.resize(4, "0f".into());
            self.listing.instructions += 2;
            let write = format_args!("frames[f + {quad}u * W] = vec4f({});", values.join(", "));
            self.listing.statements[statement].stores.push_str(&self.shape.only(1, write));
        }
    }
}

/// A `vec4<bool>` that is true at the given places, which are in rising order.
fn mask(places: &[usize]) -> String {
    let of_run = |run: &[usize]| format!("((place - {}u) < vec4u({}u))", run[0], run.len());
    places.chunk_by(|a, b| a + 1 == *b).map(of_run).collect::<Vec<_>>().join(" | ")
}
