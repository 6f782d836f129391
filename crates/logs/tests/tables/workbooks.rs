//! What is particular to xlsx files.

use cotangent_logs::{ReadOptions, Role};

use crate::support::*;

/// A workbook with the columns `k` and `x`, and each value in the row of the given number.
fn workbook(rows: &[(usize, f64)]) -> Vec<u8> {
    let name = |cell, text| format!("<c r='{cell}' t='inlineStr'><is><t>{text}</t></is></c>");
    let mut cells = format!("<row r='1'>{}{}</row>", name("A1", "k"), name("B1", "x"));
    for (row, value) in rows {
        cells += &format!(
            "<row r='{row}'><c r='A{row}'><v>1</v></c><c r='B{row}'><v>{value}</v></c></row>"
        );
    }
    let relation = |kind: &str, target: &str| {
        let kind =
            format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(
            "<Relationships><Relationship Id='a' Type='{kind}' Target='{target}'/></Relationships>"
        )
    };
    let book = "<workbook><sheets><sheet name='log' sheetId='1' r:id='a'/></sheets></workbook>";
    let sheet = format!("<worksheet><sheetData>{cells}</sheetData></worksheet>");
    zipped(&[
        ("_rels/.rels", relation("officeDocument", "xl/workbook.xml").as_bytes()),
        ("xl/workbook.xml", book.as_bytes()),
        ("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/sheet1.xml").as_bytes()),
        ("xl/worksheets/sheet1.xml", sheet.as_bytes()),
    ])
}

#[test]
fn a_numeric_cell_keeps_its_value_under_any_decimal_mark() {
    let bytes = workbook(&[(2, -953.0), (3, -2.648), (4, 12.0)]);
    for decimal in [None, Some('.'), Some(',')] {
        assert_eq!(second_column(&bytes, decimal).unwrap(), [-953.0, -2.648, 12.0]);
    }
}

#[test]
fn empty_rows_are_missing_samples_unless_they_follow_every_row() {
    let missing = |numbers: &[usize]| {
        let rows: Vec<_> = numbers.iter().map(|row| (*row, 0.5)).collect();
        let loaded = load(workbook(&rows), &ReadOptions::default(), &[None, Some(Role::Number)]);
        loaded.unwrap().1.missing_before
    };
    assert_eq!(missing(&[4, 5, 8, 9, 10]), [(2, 2)]);
    assert_eq!(missing(&[3, 5, 7, 9, 11]), []);
    assert_eq!(missing(&[3, 5, 9, 11, 13]), [(2, 1)]);
}
