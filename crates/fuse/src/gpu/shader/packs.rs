//! Writes a cohort of like operations, as packs where that pays and as scalars elsewhere.

use super::values::COMPONENTS;
use super::{LEAST_MOVED, Writer};
use crate::gpu::kernels::{Width, expression};
use crate::graph::{Block, Id, Matrix, Node};
use crate::op::Op;

impl Writer<'_> {
    pub(super) fn cohort(&mut self, cohort: &[Id]) {
        let graph = self.graph;
        let block = |id: Id| match graph.node(id) {
            Node::Block(block) => Some(&graph.blocks[block]),
            _ => None,
        };
        match (graph.node(cohort[0]), block(cohort[0])) {
            (Node::Apply(op, _), _) => self.apply(op, cohort),
            (_, Some(Block::Dense { matrix, inputs })) => self.dense(cohort[0], matrix, inputs),
            (_, Some(Block::Lookup { .. })) => {
                let table = |id: Id| match block(id) {
                    Some(Block::Lookup { matrix, .. }) => matrix,
                    _ => unreachable!("a cohort is of one kind"),
                };
                for alike in cohort.chunk_by(|&a, &b| table(a) == table(b)) {
                    self.lookup(table(alike[0]), alike);
                }
            }
            (_, sink) => {
                let mut sums = std::mem::take(&mut self.sums);
                sums.add(graph, sink.expect("other nodes are in no cohort"), |id| self.keep(id));
                self.sums = sums;
            }
        }
    }

    fn operands(&self, id: Id) -> Vec<Id> {
        self.graph.operands(self.graph.node(id))
    }

    /// Sorts nodes into packs, each at the place of a packed operand, and lists those left over.
    fn sorted(&self, cohort: &[Id]) -> (Vec<Vec<Option<Id>>>, Vec<Id>) {
        let homes = |id: Id| self.operands(id).into_iter().filter_map(|read| self.home(read));
        let (mut packs, mut scalars) = (Vec::new(), Vec::new());
        for &id in cohort {
            // Two places of one pack meet in a reduction, which only gets narrower.
            let is_reduction = |(pack, at)| homes(id).any(|other| other.0 == pack && other.1 != at);
            match homes(id).next().filter(|&home| !is_reduction(home)) {
                Some((_, at)) => put(&mut packs, self.shape.places(), at, id),
                None => scalars.push(id),
            }
        }
        packs.retain(|entries| {
            let placed = || entries.iter().enumerate().filter_map(|(at, id)| Some((at, (*id)?)));
            let is_simple = |(at, id)| {
                homes(id).all(|(pack, home)| home == at && !self.packs[pack].is_unpacked)
            };
            let least =
                if placed().all(is_simple) { self.shape.least_packed() } else { LEAST_MOVED };
            let pays = placed().count() >= least;
            scalars.extend(entries.iter().flatten().filter(|_| !pays));
            pays
        });
        scalars.sort_unstable();
        (packs, scalars)
    }

    /// Operand `which` of each of a pack's nodes.
    fn operand_vector(&mut self, entries: &[Option<Id>], which: usize) -> String {
        let operands: Vec<_> =
            entries.iter().map(|id| id.map(|id| self.operands(id)[which])).collect();
        self.vector(&operands)
    }

    fn apply(&mut self, op: Op, cohort: &[Id]) {
        let cost = match op {
            Op::Tanh | Op::Sin | Op::Cos | Op::Log | Op::Log1p | Op::Pow => 18,
            Op::Erf | Op::Atan2 => 40,
            Op::Div | Op::Sqrt | Op::Exp => 4,
            _ => 1,
        };
        let (packs, scalars) = self.sorted(cohort);
        for entries in packs {
            let operands: Vec<_> =
                (0..op.arity()).map(|which| self.operand_vector(&entries, which)).collect();
            let value = expression(op, Width::Four, &operands);
            self.listing.line(4 * cost, format_args!("let r{} = {value};", self.packs.len()));
            self.define_pack(entries);
        }
        for id in scalars {
            let operands: Vec<_> = self.operands(id).into_iter().map(|a| self.scalar(a)).collect();
            self.define_scalar(id, cost, &expression(op, Width::One, &operands));
        }
    }

    /// An index outside the table takes the nearest row.
    fn lookup(&mut self, table: &Matrix, cohort: &[Id]) {
        let quads = table.columns.div_ceil(4);
        let padded = |row: &[Id]| (0..4 * quads).map(|at| row.get(at).copied()).collect::<Vec<_>>();
        let first = self.uniforms(table.entries.chunks(table.columns).flat_map(padded).collect());
        let last = table.rows - 1;
        let (packs, scalars) = self.sorted(cohort);
        for entries in packs {
            let (index, name) = (self.operand_vector(&entries, 0), self.packs.len());
            let rows = format!("min(vec4u(max({index}, vec4f())), vec4u({last}u))");
            self.listing.line(16, format_args!("let i{name} = u + {first}u + {rows} * {quads}u;"));
            for column in 0..table.columns {
                let quad = column / 4;
                if column % 4 == 0 {
                    let rows = COMPONENTS.map(|of| format!("store[i{name}.{of} + {quad}u]"));
                    let value = format!("transpose(mat4x4f({}))", rows.join(", "));
                    self.listing.line(4, format_args!("let t{name}_{quad} = {value};"));
                }
                let (pack, within) = (self.packs.len(), column % 4);
                self.listing.line(0, format_args!("let r{pack} = t{name}_{quad}[{within}];"));
                let part = |block: &Option<Id>| block.map(|block| block + 1 + column as Id);
                self.define_pack(entries.iter().map(part).collect());
            }
        }
        for block in scalars {
            let index = self.scalar(self.operands(block)[0]);
            let row = format!("min(u32(max({index}, 0f)), {last}u)");
            self.listing.line(4, format_args!("let i_{block} = u + {first}u + {row} * {quads}u;"));
            for (column, part) in self.graph.parts(block).into_iter().enumerate() {
                let value = format!("store[i_{block} + {}u][{}]", column / 4, column % 4);
                self.define_scalar(part, 1, &value);
            }
        }
    }
}

/// Puts an entry into the first pack that has its place free, or into a new one.
pub(super) fn put<T: Clone>(packs: &mut Vec<Vec<Option<T>>>, places: usize, at: usize, entry: T) {
    let free = packs.iter().position(|pack| pack[at].is_none()).unwrap_or(packs.len());
    packs.resize(packs.len().max(free + 1), vec![None; places]);
    packs[free][at] = Some(entry);
}
