use std::f64::consts::{PI, TAU};

use crate::{Folder, QUICK, cumulative, group};

#[test]
fn the_main_job_beats_both_baselines() {
    let folder = Folder::new();
    folder.ok("examples");
    let printed = folder.ok("fit configs/double_pendulum.toml");
    for word in ["The kind is smm", "angle (rad)", "linear", "hold", "The model can be used"] {
        assert!(printed.contains(word), "{word} in\n{printed}");
    }
    folder.ok("simulate double-pendulum -o fresh.csv --runs 4 --seed 77");
    let scores = folder.json("eval runs/double_pendulum fresh.csv");
    let error = |predictor| cumulative(&scores, predictor, "angle");
    assert!(error("model") < 0.02 * error("linear").min(error("hold")), "{scores}");
}

#[test]
fn the_other_example_configs_fit() {
    let folder = Folder::new();
    for name in ["pendulum", "quadrotor"] {
        folder.ok(&format!(
            "fit @/configs/{name}.toml --set train.steps=300 --set train.refine=none"
        ));
        let scores = folder.json(&format!("eval runs/{name}"));
        let first = scores["sets"][0]["model"]["groups"][0]["group"].as_str().unwrap();
        assert!(cumulative(&scores, "model", first) < 0.2 * cumulative(&scores, "hold", first));
    }
}

#[test]
fn predictions_line_up_with_the_log_and_with_eval() {
    let folder = Folder::with_pendulum();
    folder.ok(&format!("fit config.toml -o model {QUICK}"));
    let (_, log) = folder.table("log.csv");
    let samples = log.len() / 3;

    folder.ok("predict model log.csv -o whole.csv");
    let (header, whole) = folder.table("whole.csv");
    let columns = "run,start,step,t,theta,omega,theta_low,theta_high,omega_low,omega_high";
    assert_eq!((&*header, whole.len()), (columns, 3 * (samples - 1)));

    folder.ok("predict model log.csv -o out/windows.csv --horizon 10 --stride 7");
    let (_, rows) = folder.table("out/windows.csv");
    assert_eq!(rows.len(), 3 * 10 * (samples - 10).div_ceil(7));
    assert_eq!(rows[..10], whole[..10]);
    let mut errors = Vec::new();
    for row in &rows {
        let truth = &log[row[0] as usize * samples + (row[1] + row[2]) as usize];
        assert!((row[3] - truth[1]).abs() < 1e-9 && row[1] % 7.0 == 0.0);
        errors.extend((row[2] == 10.0).then(|| (row[4] - truth[2]).abs()));
    }
    let scores = folder.json("eval model log.csv --horizon 10 --stride 7");
    let reported = group(&scores, "model", "angle")["mean"][9].as_f64().unwrap();
    assert!((errors.iter().sum::<f64>() / errors.len() as f64 / reported - 1.0).abs() < 1e-9);

    for device in
        ["--eager", "--device ndarray"].iter().take(1 + usize::from(cfg!(feature = "ndarray")))
    {
        folder.ok(&format!("predict model log.csv -o other.csv --horizon 10 --stride 7 {device}"));
        let pairs = folder.table("other.csv").1.into_iter().zip(&rows);
        assert!(pairs.map(|(a, b)| (a[5] - b[5]).abs()).all(|difference| difference < 1e-4));
    }
}

#[test]
fn wrapped_angles_give_the_same_predictions_from_their_own_start() {
    let folder = Folder::with_pendulum();
    folder.ok(&format!("fit config.toml -o model {QUICK}"));
    let (header, log) = folder.table("log.csv");
    let wrap = |angle: f64| angle.rem_euclid(TAU) + 4.0 * PI;
    let line = |r: &Vec<f64>| format!("\n{},{},{},{},{}", r[0], r[1], wrap(r[2]), r[3], r[4]);
    folder.write("wrapped.csv", header + &log.iter().map(line).collect::<String>());
    let [plain, wrapped] = ["log", "wrapped"].map(|name| {
        folder.ok(&format!("predict model {name}.csv -o out.csv --horizon 20"));
        folder.table("out.csv").1
    });
    for (plain, wrapped) in plain.iter().zip(&wrapped) {
        let start = log[plain[0] as usize * log.len() / 3 + plain[1] as usize][2];
        assert!((wrapped[4] - wrap(start) - (plain[4] - start)).abs() < 1e-4);
    }
    let [plain, wrapped] =
        ["log", "wrapped"].map(|name| folder.json(&format!("eval model {name}.csv")));
    for predictor in ["model", "hold"] {
        let ratio =
            cumulative(&wrapped, predictor, "angle") / cumulative(&plain, predictor, "angle");
        assert!((ratio - 1.0).abs() < 1e-3, "{predictor}: {ratio}");
    }
}

#[test]
fn a_finished_model_is_replaced_only_on_request() {
    let folder = Folder::with_pendulum();
    let fit = format!("fit config.toml -o model {QUICK}");
    folder.ok(&fit);
    let first = folder.read("model/model.json");
    folder.refuses(&fit, &["finished model", "--force"]);
    folder.refuses(&format!("{fit} --resume --set train.seed=1"), &["finished model"]);
    assert!(folder.ok(&format!("{fit} --resume")).contains("already finished"));
    folder.ok(&format!("{fit} --force --set train.seed=1"));
    assert_ne!(folder.read("model/model.json"), first);
    folder.ok(&format!("{fit} --force"));
    assert_eq!(folder.read("model/model.json"), first);
}

#[test]
fn another_kind_can_be_set_over_a_config_for_one() {
    let folder = Folder::new();
    let printed = folder.ok(&format!("fit @/configs/pendulum.toml --set model.kind=mlp {QUICK}"));
    assert!(printed.contains("mlp with"), "{printed}");
}

#[test]
fn bench_prints_the_fixed_fields() {
    let timing = Folder::new().json("bench --workloads grb-pendulum --batches 5");
    let fields =
        ["workload", "batch", "device", "parameters", "horizon"].map(|f| timing[f].to_string());
    assert_eq!(fields.join(" "), r#""grb-pendulum" 5 "cpu" 2016 16"#);
    assert!(timing["ms_per_step"].is_f64());
}
