//! Stepwise regression by the sweep operator (Goodnight, *The American Statistician* 33, 1979).

use faer::Mat;

/// A column is not added if less than this share of it is new.
const LEAST_NEW_SHARE: f64 = 1e-7;

/// The least-squares problem `min |A w − y|²` over a changing subset of the columns of `A`.
#[derive(Clone)]
pub(crate) struct Stepwise {
    /// `[A y]ᵀ [A y]`, swept on the chosen columns.
    table: Mat<f64>,
    norms: Vec<f64>,
    pub chosen: Vec<bool>,
}

impl Stepwise {
    pub fn new(table: Mat<f64>, chosen: &[bool]) -> Self {
        let norms = (0..chosen.len()).map(|k| table[(k, k)]).collect();
        let mut this = Self { table, norms, chosen: vec![false; chosen.len()] };
        for k in (0..chosen.len()).filter(|&k| chosen[k]) {
            if this.table[(k, k)] > 0.0 {
                this.toggle(k);
            }
        }
        this
    }

    /// The best weight of a chosen column.
    pub fn weight(&self, k: usize) -> f64 {
        self.table[(k, self.chosen.len())]
    }

    fn misfit(&self) -> f64 {
        self.table[(self.chosen.len(), self.chosen.len())]
    }

    /// Adds or drops a column.
    fn toggle(&mut self, k: usize) {
        let pivot = self.table[(k, k)];
        let line = self.table.col_as_slice(k).to_vec();
        let sign = if self.chosen[k] { -1.0 } else { 1.0 };
        for (j, factor) in line.iter().map(|entry| entry / pivot).enumerate() {
            let column = self.table.col_as_slice_mut(j);
            column.iter_mut().zip(&line).for_each(|(entry, along)| *entry -= factor * along);
            column[k] = sign * factor;
        }
        for (entry, along) in self.table.col_as_slice_mut(k).iter_mut().zip(&line) {
            *entry = sign * along / pivot;
        }
        self.table[(k, k)] = -pivot.recip();
        self.chosen[k] = !self.chosen[k];
    }

    /// The change of `ln misfit + Σ prices` from adding `k` in place of `old`, or from toggling it.
    fn change(&self, k: usize, old: Option<usize>, prices: &[Option<f64>]) -> Option<f64> {
        let (mut pivot, mut along, mut misfit) =
            (self.table[(k, k)], self.weight(k), self.misfit());
        let mut price = if self.chosen[k] { -prices[k]? } else { prices[k]? };
        if let Some(old) = old {
            let (shared, own) = (self.table[(k, old)], self.table[(old, old)]);
            pivot -= shared * shared / own;
            along -= shared * self.weight(old) / own;
            misfit -= self.weight(old).powi(2) / own;
            price -= prices[old]?;
        }
        let possible = self.chosen[k] || pivot > LEAST_NEW_SHARE * self.norms[k];
        let change = ((misfit - along * along / pivot) / self.misfit()).ln() + price;
        (possible && change.is_finite()).then_some(change)
    }

    /// Adds, drops and swaps columns while that lowers `ln misfit + Σ prices`, in up to `moves`
    /// moves and up to `more` columns more than now. A column without a price stays as it is.
    pub fn search(&mut self, prices: &[Option<f64>], more: usize, moves: usize) {
        let count = |chosen: &[bool]| chosen.iter().filter(|&&chosen| chosen).count();
        let limit = count(&self.chosen) + more;
        for _ in 0..moves {
            let (within, outside): (Vec<_>, Vec<_>) =
                (0..prices.len()).partition(|&k| self.chosen[k]);
            let drops = within.iter().map(|&k| (k, None));
            let adds = outside.iter().filter(|_| within.len() < limit).map(|&k| (k, None));
            let swaps = outside.iter().flat_map(|&k| within.iter().map(move |&old| (k, Some(old))));
            let moves = drops.chain(adds).chain(swaps);
            let rated = moves.filter_map(|(k, old)| Some((self.change(k, old, prices)?, k, old)));
            let best = rated.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 < -1e-4);
            let Some((_, k, old)) = best else { return };
            old.into_iter().chain([k]).for_each(|k| self.toggle(k));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_swaps_a_wrong_column_for_the_true_ones() {
        let entry = |i: usize, k: usize| (0.1 * i as f64).powi(k as i32);
        let target = |i: usize| 2.0 * entry(i, 1) - entry(i, 3) + 1e-3 * (i as f64 * 2.4).sin();
        let rows = Mat::from_fn(40, 7, |i, k| if k < 6 { entry(i, k) } else { target(i) });
        let start = [false, false, false, false, true, false];
        let mut problem = Stepwise::new(rows.transpose() * &rows, &start);
        problem.search(&[Some(0.2); 6], 6, 20);
        assert_eq!(problem.chosen, [false, true, false, true, false, false]);
        assert!((problem.weight(1) - 2.0).abs() < 1e-3 && (problem.weight(3) + 1.0).abs() < 1e-3);
    }
}
