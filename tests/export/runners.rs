//! Each way to take a step. A row is a state and then its ports.

use std::fs::File;
use std::process::Command;

use burn::prelude::*;
use burn::tensor::DType;
use cotangent::Dynamics;
use cotangent::ops::{columns, in_f64, values};
use serde_json::Value;

use crate::{Folder, repository};

pub type Rows = Vec<Vec<f64>>;

/// The standard output of a command that must succeed.
#[track_caller]
pub fn output(folder: &Folder, command: &mut Command) -> String {
    let output = command.current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Compiles these files to `program`, with every warning an error.
#[track_caller]
pub fn compile(folder: &Folder, files: &[&str]) -> Command {
    let flags = "-std=c99 -pedantic -O2 -Wall -Wextra -Wshadow -Wconversion -Werror -o program";
    output(folder, Command::new("cc").args(flags.split(' ')).args(files).arg("-lm"));
    Command::new(folder.path("program"))
}

/// What `scripts/read_export.py` prints.
#[track_caller]
pub fn python(folder: &Folder, arguments: &str) -> Value {
    let mut command = Command::new("python");
    command.arg(repository("scripts/read_export.py")).args(arguments.split(' '));
    serde_json::from_str(&output(folder, &mut command)).unwrap()
}

/// Writes `rows.txt`.
pub fn write_rows(folder: &Folder, rows: &Rows) {
    let line = |row: &Vec<f64>| row.iter().map(|x| format!("{x} ")).collect::<String>() + "\n";
    folder.write("rows.txt", rows.iter().map(line).collect::<String>());
}

/// The next states and the Jacobians that `model.c` gives.
pub fn in_c(folder: &Folder, rows: &Rows, states: usize) -> (Rows, Rows) {
    driven(folder, include_str!("driver.c"), rows, states)
}

/// The same on doubles, along the rollout from the first row's state with each row's ports.
pub fn in_c_double(folder: &Folder, rows: &Rows, states: usize) -> (Rows, Rows) {
    driven(folder, include_str!("rollout.c"), rows, states)
}

fn driven(folder: &Folder, driver: &str, rows: &Rows, states: usize) -> (Rows, Rows) {
    write_rows(folder, rows);
    folder.write("driver.c", driver);
    let mut program = compile(folder, &["driver.c", "model.c"]);
    let printed = output(folder, program.stdin(File::open(folder.path("rows.txt")).unwrap()));
    let split = |line: &str| {
        let all: Vec<f64> = line.split_whitespace().map(|x| x.parse().unwrap()).collect();
        (all[..states].to_vec(), all[states..].to_vec())
    };
    printed.lines().map(split).unzip()
}

/// The next states that ONNX Runtime gives for `model.onnx`, and what it says of the file.
pub fn in_onnx(folder: &Folder, rows: &Rows) -> (Rows, Value) {
    write_rows(folder, rows);
    let printed = python(folder, "onnx model.onnx rows.txt");
    (serde_json::from_value(printed["next_state"].clone()).unwrap(), printed)
}

pub fn in_burn(model: &impl Dynamics, rows: &Rows, dtype: DType) -> Rows {
    let width = rows[0].len();
    let states = width - model.plant().system.port_width();
    let data = TensorData::new(rows.concat(), [rows.len(), width]);
    let all = Tensor::from_data(data, (&Device::flex(), dtype));
    let ports = (width > states).then(|| columns(&all, states..width));
    values(model.step(columns(&all, 0..states), ports)).chunks(states).map(Vec::from).collect()
}

/// Each row's Jacobians in the layout of [`in_c`], from central differences in `f64`.
pub fn central_differences(model: &impl Dynamics, rows: &Rows) -> Rows {
    const NUDGE: f64 = 1e-6;
    let width = rows[0].len();
    let states = width - model.plant().system.port_width();
    let mut nudged = Vec::new();
    for row in rows {
        for (column, by) in (0..width).flat_map(|column| [(column, NUDGE), (column, -NUDGE)]) {
            let mut row = row.clone();
            row[column] += by;
            nudged.push(row);
        }
    }
    let jacobians = |next: &[Vec<f64>]| {
        let entries = [0..states, states..width].into_iter().flat_map(|columns| {
            (0..states).flat_map(move |i| columns.clone().map(move |j| (i, j)))
        });
        entries.map(|(i, j)| (next[2 * j][i] - next[2 * j + 1][i]) / (2.0 * NUDGE)).collect()
    };
    in_burn(&in_f64(model), &nudged, DType::F64).chunks(2 * width).map(jacobians).collect()
}

/// The largest difference, each in units of `scale(row, column)`, or NaN if there is one.
#[track_caller]
pub fn worst(found: &Rows, exact: &Rows, scale: impl Fn(usize, usize) -> f64) -> f64 {
    let shape = |rows: &Rows| rows.iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(shape(found), shape(exact));
    let places = (0..exact.len()).flat_map(|i| (0..exact[i].len()).map(move |j| (i, j)));
    let errors = places.map(|(i, j)| ((found[i][j] - exact[i][j]) / scale(i, j)).abs());
    errors.max_by(f64::total_cmp).unwrap()
}

/// [`worst`] in units of the largest entry of each row's Jacobians.
pub fn worst_derivative(found: &Rows, exact: &Rows) -> f64 {
    worst(found, exact, |row, _| exact[row].iter().fold(0.0, |most, x| x.abs().max(most)))
}
