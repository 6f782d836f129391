//! Text that is not UTF-8, and files that are not text.

use cotangent_logs::{ReadOptions, Role};

use crate::support::*;

fn stating(encoding: &str) -> ReadOptions {
    ReadOptions { encoding: Some(encoding.into()), ..ReadOptions::default() }
}

fn western(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

#[test]
fn western_headers_keep_their_names_and_units() {
    let bytes = western("t [µs];angle [°];Länge\n0;1;2\n1;2;3\n");
    let (header, _) = load(bytes, &ReadOptions::default(), &[]).unwrap();
    let names: Vec<&str> = header.columns.iter().map(|column| &*column.name).collect();
    assert_eq!(names, ["t [µs]", "angle [°]", "Länge"]);
    assert!(header.guesses.iter().all(|guess| !guess.bold));
}

#[test]
fn a_guess_at_another_script_is_flagged() {
    let bytes = western("t_µs,x_µm\n0,1\n1,2\n");
    let (header, _) = load(&bytes, &ReadOptions::default(), &[]).unwrap();
    assert!(header.guesses.iter().any(|guess| guess.key == "encoding" && guess.bold));
    assert_eq!(
        load(&bytes, &stating("windows-1252"), &[]).unwrap().0.columns[1].unit(),
        Some("µm")
    );
}

#[test]
fn utf16_without_a_mark_must_be_stated() {
    let text = "t,θ\n0,1\n1,2\n";
    let orders = [("utf-16le", u16::to_le_bytes as fn(_) -> _), ("utf-16be", u16::to_be_bytes)];
    for (label, order) in orders {
        let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
        assert_has(
            refusal(second_column(&bytes, None)),
            &["UTF-16 without a byte order mark", "data.encoding", label],
        );
        assert_eq!(load(bytes, &stating(label), &[]).unwrap().0.columns[1].name, "θ");
    }
}

#[test]
fn what_is_not_text_is_called_so() {
    let utf32 = "\u{feff}t,x\n0,1\n".chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
    let floats = (1..500).flat_map(|k| f64::from(k).sin().to_le_bytes()).collect();
    for bytes in [utf32, floats, vec![0; 500]] {
        assert_has(refusal(second_column(bytes, None)), &["binary file", "UTF-32"]);
    }
}

#[test]
fn names_of_runs_do_not_merge_when_the_encoding_shows_late() {
    let text = format!("run,x\n{}Müller,1\nMöller,2\n", "first,0\n".repeat(9000));
    let roles = [Some(Role::Label), Some(Role::Number)];
    let guessed = load(western(&text), &ReadOptions::default(), &roles);
    assert_has(refusal(guessed), &["line 9002", "data.encoding"]);
    let (_, table) = load(western(&text), &stating("windows-1252"), &roles).unwrap();
    assert_eq!(table.columns[0].labels, ["first", "Müller", "Möller"]);
}
