//! Numbers and tables as people read them.

/// Rows of cells in aligned columns: the first `labels` to the left, the others to the right.
pub fn table(rows: &[Vec<String>], labels: usize) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(column, cell)| match width(column).unwrap_or(0) {
            width if column < labels => format!("{cell:<width$}"),
            width => format!("{cell:>width$}"),
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A number to four significant digits.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-3..1e4 => format!("{value:.*}", (3.0 - size.log10().floor()) as usize),
        size if size.is_finite() => format!("{value:.3e}"),
        _ => "inf".into(),
    }
}

/// A time, without the rounding error of a product of steps and period.
pub fn seconds(time: f64) -> String {
    let digits = (5.0 - time.abs().log10()).clamp(3.0, 12.0) as usize;
    format!("{} s", format!("{time:.digits$}").trim_end_matches('0').trim_end_matches('.'))
}
