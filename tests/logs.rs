//! `inspect` and `init`, and fits to logs as people have them.

use std::f64::consts::{PI, TAU};

use serde_json::json;

use crate::{Folder, PENDULUM, QUICK, cumulative};

#[test]
fn inspect_reports_the_fixed_fields_and_takes_overrides() {
    let folder = Folder::new();
    folder.ok("simulate pendulum -o log.parquet --runs 3 --seconds 1");
    let found = folder.json("inspect log.parquet");
    assert_eq!(found["columns"], json!(["run", "t", "theta", "omega", "tau"]));
    assert_eq!((&found["runs"], &found["time_column"]), (&json!(3), &json!("t")));
    let period = found["period_s"].as_f64().unwrap();
    assert_eq!(found["rows"], 3 * ((1.0 / period).round() as u64 + 1));

    folder.write("bare.txt", "0.3 7\n0.1 7\n0.2 7\n");
    assert!(folder.ok("inspect bare.txt").contains("data.rate"));
    let told = folder.json("inspect bare.txt --set data.rate=250 --set data.columns=['a','b']");
    assert_eq!((&told["period_s"], &told["constant_columns"]), (&json!(0.004), &json!(["b"])));
}

#[test]
fn init_writes_a_config_that_fits_from_another_folder() {
    let folder = Folder::new();
    for (system, key) in [("double-pendulum", "revolute"), ("quadrotor", "orientation")] {
        folder.ok(&format!("simulate {system} -o {system}.csv --runs 3 --seconds 3"));
        folder.ok(&format!("init {system}.csv -o configs/{system}.toml"));
        let config = folder.read(&format!("configs/{system}.toml"));
        assert!(
            config.contains(key) && config.contains(&format!("\"../{system}.csv\"")),
            "{config}"
        );
        assert_eq!(config.matches("# CHECK:").count(), 0, "{config}");
        folder.ok(&format!("fit configs/{system}.toml -o {system} {QUICK}"));
    }
    folder.write("configs/quadrotor.toml", folder.read("configs/quadrotor.toml") + "# edited\n");
    folder.refuses("init quadrotor.csv -o configs/quadrotor.toml", &["--force"]);
    folder.refuses("init quadrotor.csv -o quadrotor.csv --force", &["would replace the log"]);
}

#[test]
fn a_folder_that_is_one_log_is_fitted_found_again_and_protected() {
    let folder = Folder::new();
    folder.ok("simulate pendulum -o log.csv --runs 1 --seconds 12");
    let (_, rows) = folder.table("log.csv");
    let table = |header: &str, columns: &[usize]| {
        let cells =
            |row: &Vec<f64>| columns.iter().map(|&k| row[k].to_string()).collect::<Vec<_>>();
        rows.iter().fold(header.to_owned(), |text, row| text + "\n" + &cells(row).join(","))
    };
    std::fs::create_dir(folder.path("day")).unwrap();
    folder.write("day/joints.csv", table("t,theta,omega", &[1, 2, 3]));
    folder.write("day/drive.csv", table("t,tau", &[1, 4]));
    assert_eq!(folder.json("inspect day")["streams"][1]["name"], "joints");
    folder.ok("init day -o config.toml");
    folder.ok("fit config.toml -o model --set model.kind=linear");
    let scores = folder.json("eval model");
    assert!(cumulative(&scores, "model", "angle") < cumulative(&scores, "hold", "angle"));
    folder.refuses("predict model day -o day/drive.csv --force", &["would replace the log"]);
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn unedited_configs_of_robot_logs_beat_holding_or_say_what_is_lacking() {
    let (folder, data) = (Folder::new(), std::env::var("COTANGENT_DATA").unwrap());
    let cases = [
        ("ardupilot_copter.bin", "position attitude velocity body_rate", "cut off"),
        ("px4_sitl_flight.ulg", "position velocity body_rate", "lack the manoeuvres"),
        ("lerobot_so101", "angle angular_velocity", "degrees"),
    ];
    for (log, groups, remark) in cases {
        folder.ok(&format!("init {data}/native/{log} -o {log}.toml"));
        let config = folder.read(&format!("{log}.toml")).replace("\n#  ", "");
        assert!(config.contains(remark), "{config}");
        let scores = folder.json(&format!("fit {log}.toml -o {log}"));
        for group in groups.split(' ') {
            let [model, hold] = ["model", "hold"].map(|who| cumulative(&scores, who, group));
            println!("{log}, {group}: {:.2} of holding", model / hold);
            assert!(model < 0.9 * hold, "{log}, {group}: {model} against {hold}");
        }
    }
}

#[test]
fn an_empty_a_one_row_and_a_motionless_log_say_what_is_missing() {
    let folder = Folder::new();
    folder.write("config.toml", PENDULUM);
    let rows = |count: usize| {
        (0..count).fold("run,t,theta,omega,tau\n".to_owned(), |text, k| {
            text + &format!("0,{k}e-2,1,0,0\n")
        })
    };
    for (log, words) in [(String::new(), "empty"), (rows(1), "one row"), (rows(99), "no motion")] {
        folder.write("log.csv", log);
        folder.refuses("fit config.toml -o model", &["log.csv", words]);
        folder.refuses("init log.csv", &["log.csv", words]);
    }
}

/// A number from 0 to 1 that depends on a cell and nothing else (SplitMix64).
fn draw(row: usize, column: usize) -> f64 {
    let mix = |z: u64, shift: u32, factor: u64| (z ^ (z >> shift)).wrapping_mul(factor);
    let z = ((8 * row + column + 1) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = mix(mix(z, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb);
    (mix(z, 31, 1) >> 11) as f64 / (1_u64 << 53) as f64
}

/// The RMS error of the angle after 0.5 s on a clean log, of an `smm` fitted to rows of `run, t,
/// theta, omega, tau` that `spoil` has changed or dropped.
fn error_after(config: &str, spoil: impl Fn(usize, &mut [f64], &[Vec<f64>]) -> bool) -> f64 {
    let folder = Folder::new();
    folder.ok("simulate pendulum -o clean.csv --runs 3 --seconds 30 --seed 1");
    folder.ok("simulate pendulum -o test.csv --runs 3 --seconds 10 --seed 2");
    let (mut text, clean) = folder.table("clean.csv");
    for (index, mut row) in clean.iter().cloned().enumerate() {
        if spoil(index, &mut row, &clean) {
            let cells: Vec<String> =
                row.iter().map(|value| value.to_string().replace("NaN", "")).collect();
            text = text + "\n" + &cells.join(",");
        }
    }
    folder.write("log.csv", text);
    folder.write("config.toml", config.replace("calisym", "smm"));
    folder.ok("fit config.toml -o model");
    let truth = folder.table("test.csv").1;
    let (horizon, per_run) = ((0.5 / truth[1][1]).round(), truth.len() / 3);
    folder.ok(&format!("predict model test.csv -o predicted.csv --horizon {horizon} --stride 10"));
    let predicted = folder.table("predicted.csv").1;
    // At a run's first row, nothing tells a velocity that is not logged.
    let ends = predicted.iter().filter(|row| row[2] == horizon && row[1] > 0.0);
    let error = |row: &Vec<f64>| {
        let logged = &truth[row[0] as usize * per_run + (row[1] + horizon) as usize];
        assert!((logged[1] - row[3]).abs() < 1e-9, "the model has the log's period");
        (row[4] - logged[2]).powi(2)
    };
    let rms = (ends.clone().map(error).sum::<f64>() / ends.count() as f64).sqrt();
    println!("{rms:.5} rad");
    rms
}

#[test]
fn dirty_wrapped_angles() {
    let wrap = |_, row: &mut [f64], _: &_| {
        row[2] = row[2].rem_euclid(TAU);
        true
    };
    assert!(error_after(PENDULUM, wrap) < 0.02);
}

#[test]
fn dirty_jitter_and_dropped_rows() {
    let jitter = |index: usize, row: &mut [f64], clean: &[Vec<f64>]| {
        let (period, shift) = (clean[1][1], 0.6 * draw(index, 0) - 0.3);
        // The state is read at the shifted time, from the cubic through the two rows around it.
        let first = index.saturating_sub((shift < 0.0).into());
        let Some([a, b]) =
            clean.get(first..first + 2).filter(|pair| pair[0][0] == pair[1][0] && index > 0)
        else {
            return true;
        };
        let (s, rise) = (shift.rem_euclid(1.0), (b[2] - a[2]) / period);
        let (square, cube) = (3.0 * rise - 2.0 * a[3] - b[3], a[3] + b[3] - 2.0 * rise);
        row[1] += shift * period;
        row[2] = a[2] + period * s * (a[3] + s * (square + s * cube));
        row[3] = a[3] + s * (2.0 * square + 3.0 * s * cube);
        draw(index, 1) > 0.1
    };
    assert!(error_after(PENDULUM, jitter) < 0.02);
}

#[test]
fn dirty_runs_of_2_57_and_1500_rows() {
    let cut = |_, row: &mut [f64], clean: &[Vec<f64>]| {
        row[1] / clean[1][1] + 0.5 < [2.0, 57.0, 1500.0][row[0] as usize]
    };
    assert!(error_after(PENDULUM, cut) < 0.02);
}

#[test]
fn dirty_spikes() {
    let spike = |index, row: &mut [f64], _: &_| {
        for column in (2..5).filter(|&column| draw(index, column) < 0.01) {
            row[column] += [PI, 10.0, 10.0][column - 2] * (2.0 * draw(index, column + 3) - 1.0);
        }
        true
    };
    assert!(error_after(PENDULUM, spike) < 0.02);
}

#[test]
fn dirty_blank_cells() {
    let blank = |index, row: &mut [f64], _: &_| {
        (1..5)
            .filter(|&column| draw(index, column) < 0.01)
            .for_each(|column| row[column] = f64::NAN);
        true
    };
    assert!(error_after(PENDULUM, blank) < 0.02);
}

#[test]
fn dirty_positions_only_from_an_encoder() {
    let round = |_, row: &mut [f64], _: &_| {
        (row[2], row[3]) = ((row[2] / TAU * 1024.0).round() * TAU / 1024.0, f64::NAN);
        true
    };
    assert!(error_after(&PENDULUM.replace("velocity = [\"omega\"]", ""), round) < 0.02);
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn the_raw_flight_halves_the_errors_of_holding_the_start_state() {
    let folder = Folder::new();
    folder
        .ok("fit @/configs/melon_raw.toml -o model --set train.steps=150 --set train.refine=none");
    let scores =
        folder.json("eval model ${COTANGENT_DATA}/nanodrone/melon_run1_raw.csv --horizon 50");
    for group in ["position", "velocity"] {
        assert!(cumulative(&scores, "model", group) < 0.5 * cumulative(&scores, "hold", group));
    }
}
