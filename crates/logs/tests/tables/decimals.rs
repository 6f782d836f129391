//! Decimal marks and grouped digits.

use cotangent_logs::{ReadOptions, Role};

use crate::support::*;

#[test]
fn an_ambiguous_number_is_refused_until_the_mark_is_stated() {
    for (separator, mark, other) in
        [(';', ',', '.'), ('\t', ',', '.'), (';', '.', ','), ('\t', '.', ',')]
    {
        let text =
            format!("t|count\n0|-953\n1|-2{mark}648\n2|12\n").replace('|', &separator.to_string());
        let place = format!("line 3, column \"count\": \"-2{mark}648\" may be -2.648 or -2648");
        assert_has(refusal(second_column(&text, None)), &[&place, "data.decimal"]);
        assert_eq!(second_column(&text, Some(mark)).unwrap(), [-953.0, -2.648, 12.0]);
        assert_eq!(second_column(&text, Some(other)).unwrap(), [-953.0, -2648.0, 12.0]);
    }
    for text in
        ["t,x\n0,-953\n1,\"-2,648\"\n", "t;x\n0;1,953\n1;2,648\n", "t;x\n0;1.953\n1;2.648\n"]
    {
        assert_has(refusal(second_column(text, None)), &["may be", "data.decimal"]);
    }
}

#[test]
fn any_number_that_reads_in_one_way_settles_the_mark() {
    let cases = [
        ("t;x\n0.5;-953\n1;-2,648\n", -2648.0),
        ("t;x\n0,5;-953\n1;-2,648\n", -2.648),
        ("t;x\n0,5;-953\n1;-2.648\n", -2648.0),
        ("t;x\n0;0,953\n1;-2,648\n", -2.648),
        ("t;x\n0;1,000,953\n1;-2,648\n", -2648.0),
        ("t;x\n0;1.000.953\n1;-2.648\n", -2648.0),
        ("t;x\n0;1.5e3\n1;-2.648\n", -2.648),
        ("t,x\n0,-953\n1,-2.648\n", -2.648),
        ("t\tx\n0\t1.953\n1\t-2.648\n", -2.648),
        ("t;x;unused\n0;1;-953\n1;7;-2,648\n", 7.0),
    ];
    for (text, last) in cases {
        assert_eq!(second_column(text, None).unwrap()[1], last, "{text}");
    }
}

#[test]
fn evidence_and_doubt_count_however_late_they_come() {
    let filler = format!("1;7;{}\n", "w".repeat(100)).repeat(12_000);
    let ends = |first: &str, last: &str| {
        let text = format!("t;x;note\n0;{first};w\n{filler}# v;1.5;w\n2;{last};w\n");
        second_column(text, None).map(|values| (values[0], values[12_001]))
    };
    assert_eq!(ends("2,648", "0.5").unwrap(), (2648.0, 0.5));
    assert_eq!(ends("2.648", "0,5").unwrap(), (2648.0, 0.5));
    assert_eq!(ends("3", "0,5").unwrap(), (3.0, 0.5));
    assert_has(refusal(ends("3", "2,648")), &["line 12004", "may be"]);
}

#[test]
fn a_rate_above_the_table_has_the_tables_mark() {
    let period = |text: &str| load(text, &ReadOptions::default(), &[]).unwrap().0.period;
    assert_eq!(period("Sample rate: 1.000 Hz\nx;y;z\n0,5;1;2\n0,6;1;2\n"), Some(0.001));
    assert_eq!(period("Sample rate: 1,000 Hz\nx;y;z\n0.5;1;2\n0.6;1;2\n"), Some(0.001));
}

#[test]
fn text_in_an_array_is_not_guessed_at() {
    let bytes = npy("|S5", "(3, 2)", b"0\0\0\0\0-953\x001\0\0\0\x002,6482\0\0\0\x0012\0\0\0");
    let (_, table) = load(&bytes, &ReadOptions::default(), &[None, Some(Role::Number)]).unwrap();
    assert_eq!(table.columns[1].first_text, Some((1, "2,648".into())));
    assert_eq!(second_column(&bytes, Some(',')).unwrap(), [-953.0, 2.648, 12.0]);
    assert_eq!(second_column(&bytes, Some('.')).unwrap(), [-953.0, 2648.0, 12.0]);
}
