//! A prediction knows no state after its start, and a score takes the log as it is.

use super::rod::{PLAIN, Rod, counted, csv, fitted};
use crate::{Folder, group};

/// The row at which the predictions start.
const START: usize = 200;

fn encoder_rows(seed: usize, rows: usize) -> Vec<[f64; 2]> {
    let rows = Rod { delay: 0.03, ..PLAIN }.rows(seed, rows);
    rows.iter().map(|row| [counted(row[0]), row[2]]).collect()
}

fn encoder_model(options: &str) -> Folder {
    let folder = Folder::new();
    folder.write("train.csv", csv("theta,tau", &encoder_rows(1, 1500)));
    fitted(&folder, options);
    folder
}

/// The predicted states of the rollouts that start no later than a sample.
fn predicted(folder: &Folder, rows: &[[f64; 2]], options: &str, last: usize) -> Vec<Vec<f64>> {
    folder.write("later.csv", csv("theta,tau", rows));
    folder.ok(&format!("predict model later.csv -o out.csv {options}"));
    folder.table("out.csv").1.into_iter().filter(|row| row[1] <= last as f64).collect()
}

#[test]
fn no_later_state_changes_a_prediction() {
    let gru = "--set model.kind=gru --set train.steps=50 --set train.refine=none";
    for (options, rows_per_step) in [("", 1), ("--set data.step=0.08", 4), (gru, 1)] {
        let (folder, mut rows) = (encoder_model(options), encoder_rows(2, 400));
        // Whether this is a spike or a jump shows only after the start.
        rows[START][0] += 0.3;
        let from = |rows: &[[f64; 2]]| {
            predicted(&folder, rows, "--horizon 10 --stride 1", START / rows_per_step)
        };
        let (before, mut changed) = (from(&rows), rows.clone());
        assert_eq!(before.len(), 10 * (1 + START / rows_per_step));
        for (k, row) in changed.iter_mut().enumerate().skip(START + 1) {
            row[0] += 0.3 + 0.02 * (k as f64).sin();
        }
        assert!(before == from(&changed), "{options}");
        rows[START - rows_per_step][0] += 0.002;
        assert!(before != from(&rows), "{options}: the past does not count either");
    }
}

#[test]
fn a_file_needs_only_its_first_states() {
    let (folder, rows) = (encoder_model(""), encoder_rows(2, 120));
    for given in [1, 20] {
        let mut inputs = rows.clone();
        inputs[given..].iter_mut().for_each(|row| row[0] = f64::NAN);
        let warm_up = if given > 1 { format!("--warm-up {given}") } else { String::new() };
        let [whole, bare] = [&rows, &inputs].map(|rows| predicted(&folder, rows, &warm_up, given));
        assert!(whole == bare && bare.len() == rows.len() - given, "{given}");
        assert!((bare.last().unwrap()[4] - rows[119][0]).abs() < 0.05, "{given}");
    }
    folder.refuses("eval model later.csv --warm-up 20", &["no logged state"]);
    folder.refuses("predict model later.csv -o out.csv --warm-up 500", &["no window"]);
}

#[test]
fn a_spike_in_the_truth_is_left_out_and_counted() {
    let folder = PLAIN.logs();
    fitted(&folder, "");
    let mut rows = PLAIN.rows(2, 300);
    rows[START][0] += 1.0;
    folder.write("spiked.csv", csv("theta,omega,tau", &rows));
    let scores = folder.json("eval model spiked.csv --warm-up 1");
    let (set, angle) = (&scores["sets"][0], group(&scores, "model", "angle"));
    assert!(set["model"]["left_out"] == 1 && set["windows"] == 1, "{set}");
    assert!(angle["overall_rmse"].as_f64().unwrap() < 1e-3, "{angle}");
    assert!(folder.ok("eval model spiked.csv --warm-up 1").contains("left out"));
}
