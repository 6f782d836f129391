//! From a series of points to the pieces of line that are drawn.

type Point = [f64; 2];

/// Points nearer than this to the last one that was kept cannot be told from it.
const RESOLUTION: f64 = 0.006;

/// The parts of a line that lie in the unit square. A point that is not finite breaks the line,
/// and a point on its own is a piece of length 1.
pub(crate) fn pieces(points: &[Point]) -> Vec<Vec<Point>> {
    let mut pieces: Vec<Vec<Point>> = Vec::new();
    for run in points.split(|point| !point.iter().all(|x| x.is_finite())) {
        if let &[point] = run {
            pieces.extend(clip(point, point).map(|_| vec![point]));
        }
        let mut joined = false;
        for pair in run.windows(2) {
            let part = clip(pair[0], pair[1]);
            match (part, pieces.last_mut()) {
                (Some([_, end]), Some(piece)) if joined => piece.push(end),
                (Some(ends), _) => pieces.push(ends.into()),
                (None, _) => {}
            }
            joined = part.is_some() && pair[1].iter().all(|x| (0.0..=1.0).contains(x));
        }
    }
    for piece in &mut pieces {
        let end = piece[piece.len() - 1];
        piece.dedup_by(|next, kept| (next[0] - kept[0]).hypot(next[1] - kept[1]) < RESOLUTION);
        if piece.len() > 1 && piece.last() != Some(&end) {
            piece.push(end);
        }
    }
    pieces
}

/// The part of a segment in the unit square, by the method of Liang and Barsky.
fn clip(from: Point, to: Point) -> Option<[Point; 2]> {
    let (mut enter, mut leave) = (0.0_f64, 1.0_f64);
    for (start, end) in from.into_iter().zip(to) {
        if start != end {
            let [a, b] = [0.0, 1.0].map(|edge| (edge - start) / (end - start));
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        } else if !(0.0..=1.0).contains(&start) {
            return None;
        }
    }
    let at = |share: f64| [0, 1].map(|k| from[k] + share * (to[k] - from[k]));
    (enter <= leave).then(|| [at(enter), at(leave)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_breaks_where_it_leaves_the_square_or_is_not_finite() {
        let line = [[0.0, 0.5], [0.25, 1.5], [0.5, 0.5], [0.5, f64::NAN], [0.75, 0.25]];
        let expected =
            [&[[0.0, 0.5], [0.125, 1.0]][..], &[[0.375, 1.0], [0.5, 0.5]], &[[0.75, 0.25]]];
        assert_eq!(pieces(&line), expected);
    }

    #[test]
    fn a_dense_line_is_thinned_and_keeps_its_spike() {
        let point = |k: i32| [f64::from(k) / 1e5, if k == 777 { 0.9 } else { 0.1 }];
        let pieces = pieces(&(0..100_000).map(point).collect::<Vec<_>>());
        assert!(pieces.len() == 1 && pieces[0].len() < 200);
        assert!(pieces[0].iter().any(|point| point[1] > 0.89));
    }
}
