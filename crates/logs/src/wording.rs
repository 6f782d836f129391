//! Names, counts and numbers as messages show them.

/// The note on a log whose writer never finished it.
pub(crate) const CUT_OFF: &str = "it is cut off, as by a crash, and is read up to the cut";

/// Text from a file, cut short and without control characters, so that a terminal can show it.
pub fn printable(text: &str) -> String {
    const LONGEST: usize = 80;
    let shown = text.chars().take(LONGEST).map(|c| if c.is_control() { '\u{fffd}' } else { c });
    shown.chain(text.chars().nth(LONGEST).map(|_| '…')).collect()
}

/// [`printable`] text in quotes.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(text))
}

/// `"a", "b" and "c"`, cut short after a screenful.
pub fn listed<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    const MOST: usize = 24;
    let mut names: Vec<String> = names.into_iter().map(|name| quoted(name.as_ref())).collect();
    if names.len() > MOST {
        let more = names.len() - MOST + 1;
        names.truncate(MOST - 1);
        names.push(format!("{more} more"));
    }
    match names.split_last() {
        None => "none".into(),
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    }
}

/// `1 row` or `2 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A number to four significant digits, for people to read.
pub fn rounded(value: f64) -> String {
    let short: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    if short == 0.0 || (1e-4..1e7).contains(&short.abs()) {
        (short + 0.0).to_string()
    } else {
        format!("{short:e}")
    }
}
