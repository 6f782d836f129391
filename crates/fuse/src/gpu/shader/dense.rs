//! Writes dense layers. The shader has its own copy of each matrix, with the rows in the order of
//! the inputs' places and the columns in that of the outputs'.

use std::collections::BTreeMap;

use super::packs::put;
use super::values::COMPONENTS;
use super::{Writer, lanes_of};
use crate::graph::{Id, Matrix};

/// The nodes that are looked at to find the place where an output will be used.
const SEARCHED: usize = 48;
/// From so many quads of inputs on, unrolling saves even a software driver more than it costs.
const LONG_PRODUCT: usize = 12;

/// The rows of a matrix, by where their inputs are.
#[derive(Default)]
struct Rows {
    scalars: Vec<(usize, Id)>,
    /// For each pack, the row at each of its places.
    packs: BTreeMap<usize, Vec<Option<usize>>>,
}

impl Writer<'_> {
    pub(super) fn dense(&mut self, block: Id, matrix: &Matrix, inputs: &[Id]) {
        let mut rows = Rows::default();
        for (row, &id) in inputs.iter().enumerate() {
            let home = self.home(id).filter(|_| !self.is_from_earlier_pass(id));
            let places = self.shape.places();
            let entry = home.map(|(pack, at)| {
                &mut rows.packs.entry(pack).or_insert_with(|| vec![None; places])[at]
            });
            match entry {
                Some(free @ None) => *free = Some(row),
                _ => rows.scalars.push((row, id)),
            }
        }
        let parts = self.graph.parts(block);
        let columns: Vec<_> =
            (0..parts.len()).filter(|&at| self.survey.is_live[parts[at] as usize]).collect();
        if columns.len() <= 4 || self.shape.lanes == 1 {
            // Every lane computes all outputs, which saves the barrier after them.
            for four in columns.chunks(4) {
                let own: Vec<_> = (0..4).map(|at| four.get(at).copied()).collect();
                let sum = self.product(matrix, &rows, &own);
                for (&column, component) in four.iter().zip(COMPONENTS) {
                    self.define_scalar(parts[column], 0, &format!("{sum}.{component}"));
                }
            }
            return;
        }
        for own in self.placed(&columns, &parts) {
            let sum = self.product(matrix, &rows, &own[..4 * lanes_of(&own)]);
            self.listing.line(0, format_args!("let r{} = {sum};", self.packs.len()));
            self.define_pack(own.iter().map(|column| column.map(|at| parts[at])).collect());
        }
    }

    /// The columns in packs, if possible each at the place of the values that it will meet.
    fn placed(&self, columns: &[usize], parts: &[Id]) -> Vec<Vec<Option<usize>>> {
        let places = self.shape.places();
        let (mut packs, mut free) = (Vec::new(), Vec::new());
        for &column in columns {
            match self.place_of_use(parts[column]) {
                Some(at) => put(&mut packs, places, at, column),
                None => free.push(column),
            }
        }
        let fewest = columns.len().div_ceil(places);
        if packs.len() > fewest.max(3) {
            (packs, free) = (Vec::new(), columns.to_vec());
        }
        packs.resize(packs.len().max(fewest), vec![None; places]);
        let gaps = packs.iter_mut().flatten().filter(|entry| entry.is_none());
        gaps.zip(free).for_each(|(gap, column)| *gap = Some(column));
        packs
    }

    /// The place of the nearest packed value to which wide operations tie this one.
    fn place_of_use(&self, id: Id) -> Option<usize> {
        let mut found = vec![id];
        for visited in 0..SEARCHED {
            let node = *found.get(visited)?;
            if let Some((_, place)) = self.home(node) {
                return Some(place);
            }
            let mut next = self.survey.wide_readers[node as usize].clone();
            // A value that many operations read is spread over the places, and has none itself.
            if next.len() > SEARCHED / 3 || self.scalars.contains_key(&node) {
                continue;
            }
            if self.survey.is_wide[node as usize] {
                next.extend(self.graph.operands(self.graph.node(node)));
            }
            next.retain(|&other| self.graph.varies(other) && !found.contains(&other));
            found.extend(next);
        }
        None
    }

    /// Declares the product with some columns, four to a lane. A single four goes to every lane.
    fn product(&mut self, matrix: &Matrix, rows: &Rows, columns: &[Option<usize>]) -> String {
        let (stride, sum) = (columns.len() / 4, format!("d{}", self.listing.statements.len()));
        let lane = if stride == 1 { "" } else { " + lane" };
        let weights = |rows: &mut dyn Iterator<Item = Option<usize>>| -> Vec<Option<Id>> {
            let of_row = |row: Option<usize>| {
                columns.iter().map(move |&column| Some(matrix.at(row?, column?)))
            };
            rows.flat_map(of_row).collect()
        };
        let mut terms = Vec::new();
        let first = self.uniforms(weights(&mut rows.scalars.iter().map(|&(row, _)| Some(row))));
        for (at, &(_, id)) in rows.scalars.iter().enumerate() {
            let (input, quad) = (self.scalar(id), first + at * stride);
            terms.push(format!("{sum} += {input} * store[u + {quad}u{lane}];"));
            self.listing.instructions += 5;
        }
        for (&pack, places) in &rows.packs {
            let skipped = places.iter().position(Option::is_some).unwrap_or(0) / 4;
            let places = &places[4 * skipped..4 * lanes_of(places)];
            let (first, quads) =
                (self.uniforms(weights(&mut places.iter().copied())), places.len() / 4);
            self.share(pack);
            let (inputs, weights) =
                (format!("s{pack} + {skipped}u * W"), format!("u + {first}u{lane}"));
            let rows =
                if self.keeps_loops && quads < LONG_PRODUCT { "single_rows" } else { "rows" };
            terms.push(format!(
                "{sum} = {rows}({sum}, {inputs}, {weights}, {stride}u, {quads}u + zero);"
            ));
            self.listing.instructions += 22 * quads;
            self.listing.turns += 6 * quads + 1;
        }
        let is_partial = stride > 1 && stride < self.shape.lanes;
        let condition = if is_partial { format!("if lane < {stride}u ") } else { String::new() };
        let terms = terms.join("\n");
        self.listing.line(0, format_args!("var {sum} = vec4f();\n{condition}{{\n{terms}\n}}"));
        self.listing.next.is_dense = true;
        sum
    }
}
