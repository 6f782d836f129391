//! The work that is done once a batch, on the weights and on their gradient.

use super::Scheduler;
use crate::code::Region;
use crate::cpu::{LANES, spread_of};
use crate::graph::{Id, Matrix, Node};

impl Scheduler<'_> {
    /// Gives each uniform node its place. The first constant is 1.
    pub(super) fn write_prologue(&mut self) {
        let (mut steps, mut depths) = (Vec::new(), vec![0; self.nodes.len()]);
        let mut constants = vec![1.0];
        for id in (0..self.nodes.len() as Id).filter(|&id| !self.graph.varies(id)) {
            match self.nodes[id as usize] {
                Node::Weight => self.places[id as usize] = id,
                _ if !self.is_live(id) => {}
                Node::Apply(op, operands) => {
                    let deepest = operands.map(|of| depths[of as usize]).into_iter().max();
                    depths[id as usize] = deepest.unwrap_or(0) + 1;
                    steps.push((depths[id as usize], op, id, operands));
                }
                _ => {
                    self.places[id as usize] = (self.code.weights + constants.len()) as u32;
                    constants.extend(self.graph.value(id));
                }
            }
        }
        steps.sort_unstable();
        let first = self.code.weights + constants.len();
        for (place, &(_, _, id, _)) in (first as u32..).zip(&steps) {
            self.places[id as usize] = place;
        }
        let prologue = &mut self.code.prologue;
        (prologue.constants, prologue.length) = (constants, first + steps.len());
        for alike in steps.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let items = alike.iter().map(|step| step.3.map(|of| self.places[of as usize]));
            prologue.steps.push((alike[0].1, items.collect()));
        }
    }

    /// Where a matrix lies among the uniforms, if it does so already.
    pub(super) fn found(&self, matrix: &Matrix) -> Option<Region> {
        let start = self.places[matrix.entries[0] as usize];
        let is_whole =
            (start..).zip(&*matrix.entries).all(|(at, &id)| self.places[id as usize] == at);
        let region = Region { start: start as usize, rows: matrix.rows, stride: matrix.columns };
        is_whole.then_some(region).or_else(|| self.copies.get(matrix).copied())
    }

    /// Where a matrix lies among the uniforms, to which it is copied if need be.
    pub(super) fn laid_out(&mut self, matrix: Matrix) -> Region {
        self.found(&matrix).unwrap_or_else(|| {
            let prologue = &mut self.code.prologue;
            let region =
                Region { start: prologue.length, rows: matrix.rows, stride: matrix.columns };
            prologue.copies.extend(matrix.entries.iter().map(|&id| self.places[id as usize]));
            prologue.length += matrix.entries.len();
            self.copies.insert(matrix, region);
            region
        })
    }

    /// Where a matrix's gradient is summed. An outer product's sums are padded to whole rows.
    pub(super) fn sums(&mut self, matrix: &Matrix, is_outer: bool) -> Region {
        *self.matrix_sums.entry((matrix.clone(), is_outer)).or_insert_with(|| {
            let (epilogue, &Matrix { rows, columns, .. }) = (&mut self.code.epilogue, matrix);
            let stride = if is_outer { columns.next_multiple_of(LANES) } else { columns };
            let start = epilogue.matrix_sums;
            epilogue.matrix_sums += (rows * stride).next_multiple_of(LANES);
            let place = |at: usize| (start + at / columns * stride + at % columns) as u32;
            self.summed.extend(matrix.entries.iter().enumerate().map(|(at, &id)| (place(at), id)));
            if is_outer && spread_of(columns) > 1 {
                let last = |row: usize| (start + (row + 1) * stride) / LANES - 1;
                epilogue.spread.extend((0..rows).map(|row| (last(row), spread_of(columns))));
            }
            Region { start, rows, stride }
        })
    }

    /// A node's adjoint is gathered in its first sum, and one that only copies another's shares
    /// that one's place. So a weight that is used as it is costs nothing here.
    pub(super) fn write_epilogue(&mut self, edges: &[[Id; 3]]) {
        let (one, epilogue) = (self.code.weights as u32, &mut self.code.epilogue);
        let first_scalar = epilogue.matrix_sums as u32;
        self.summed.extend(self.scalar_sums.iter().map(|(&id, sum)| (first_scalar + sum, id)));
        self.summed.retain(|&(_, id)| self.graph.value(id).is_none());
        self.summed.sort_unstable();
        epilogue.scalars = self.scalar_sums.len();
        let zero = first_scalar + epilogue.scalars as u32;

        let (mut homes, mut terms) = (vec![zero; self.nodes.len()], vec![0; self.nodes.len()]);
        for &(place, id) in &self.summed {
            match homes[id as usize] {
                home if home == zero => homes[id as usize] = place,
                home => epilogue.edges.push([home, place, one]),
            }
        }
        edges.iter().for_each(|&[to, ..]| terms[to as usize] += 1);
        let mut last = zero;
        for &[to, from, factor] in edges {
            let (to, from) = (to as usize, homes[from as usize]);
            if homes[to] == zero {
                if terms[to] == 1 && self.graph.value(factor) == Some(1.0) {
                    homes[to] = from;
                    continue;
                }
                last += 1;
                homes[to] = last;
            }
            epilogue.edges.push([homes[to], from, self.places[factor as usize]]);
        }
        homes.truncate(self.code.weights);
        (epilogue.length, epilogue.of_weights) = (last as usize + 1, homes);
    }
}
