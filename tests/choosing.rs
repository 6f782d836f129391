//! Ensembles and `compare`.

use serde_json::Value;

use crate::{Folder, PENDULUM, QUICK, cumulative};

const SMALL_MLP: &str = "--set model.kind=mlp --set model.width=16 --set train.refine=none";

#[test]
fn an_ensembles_intervals_cover_nine_tenths_of_fresh_data() {
    let folder = Folder::new();
    folder.write("config.toml", PENDULUM);
    folder.ok("simulate pendulum -o log.csv --runs 120 --seconds 2 --noise 0.002");
    folder.ok("simulate pendulum -o fresh.csv --runs 60 --seconds 2 --noise 0.002 --seed 9");
    folder.ok(&format!(
        "fit config.toml -o model {SMALL_MLP} --set model.members=3 --set train.steps=400"
    ));
    let reported =
        folder.json("eval model fresh.csv --horizon 20")["sets"][0]["coverage"].as_f64().unwrap();

    folder.ok("predict model fresh.csv -o out.csv --horizon 20 --stride 5");
    let ((header, rows), (_, log)) = (folder.table("out.csv"), folder.table("fresh.csv"));
    assert!(
        header.ends_with("omega,theta_low,theta_high,omega_low,omega_high,outside"),
        "{header}"
    );
    let covers = |row: &Vec<f64>| {
        let truth = &log[row[0] as usize * log.len() / 60 + (row[1] + row[2]) as usize];
        [0, 1].map(|i| (row[6 + 2 * i]..=row[7 + 2 * i]).contains(&truth[2 + i]))
    };
    let share = rows.iter().flat_map(covers).filter(|&inside| inside).count() as f64
        / (2 * rows.len()) as f64;
    println!("coverage: {share} in predict, {reported} in eval");
    assert!(
        (0.85..0.95).contains(&share) && (share - reported).abs() < 0.02,
        "{share}, {reported}"
    );

    folder.ok("plan model --from 0,0 --to 0.2,0 -o plan --duration 1");
    assert!(folder.path("plan/plan.csv").exists());
}

#[test]
fn steps_outside_the_training_data_are_flagged() {
    let folder = Folder::with_pendulum();
    folder.ok(&format!("fit config.toml -o model {QUICK}"));
    let (header, log) = folder.table("log.csv");
    // More turns are nothing new, and a torque never seen is.
    let line = |(k, r): (usize, &Vec<f64>)| {
        let torque = if k == 12 { 1e3 } else { r[4] };
        format!("\n0,{},{},{},{torque}", r[1], r[2] + 20.0 * std::f64::consts::PI, r[3])
    };
    folder.write("odd.csv", header + &log[..15].iter().enumerate().map(line).collect::<String>());
    let (_, _, warning) = folder.run(
        "predict model odd.csv -o out.csv --horizon 1 --outside --set data.remove_spikes=false",
    );
    let flagged: Vec<_> =
        folder.table("out.csv").1.iter().filter(|row| row[10] == 1.0).map(|row| row[1]).collect();
    assert_eq!(flagged, [12.0]);
    assert!(warning.contains("1 of 14 steps lie outside"), "{warning}");
}

#[test]
fn a_recurrent_ensemble_learns() {
    let folder = Folder::with_pendulum();
    let gru = "--set model.kind=gru --set model.width=6 --set model.members=2";
    folder.ok(&format!(
        "fit config.toml -o model {gru} --set train.steps=400 --set train.refine=none"
    ));
    let scores = folder.json("eval model log.csv");
    assert!(cumulative(&scores, "model", "angle") < 0.1 * cumulative(&scores, "hold", "angle"));
}

#[test]
fn compare_recommends_without_looking_at_the_test_sets() {
    let folder = Folder::with_pendulum();
    folder.ok("simulate pendulum -o fresh.csv --runs 2 --seconds 2 --seed 5");
    let compare = "compare config.toml --seeds 2 --set train.steps=30 --set train.refine_steps=2 --set model.layers=2 --set model.width=6";
    let with_tests = format!("{compare} -o all --set data.test.fresh=['fresh.csv']");
    let ranking = folder.json(&with_tests);
    let column = |ranking: &Value, field: &str| -> Vec<String> {
        ranking["candidates"]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry[field].to_string())
            .collect()
    };
    for name in ["calisym", "mlp", "gru", "linear", "hnn", "smm"] {
        assert!(column(&ranking, "name").contains(&format!("\"{name}\"")), "{name}");
    }
    assert_eq!(ranking["recommended"], "smm");
    assert!(ranking["candidates"][0]["tests"]["fresh"]["mean"].as_f64().unwrap() < 0.01);
    assert_eq!(folder.json("eval all/recommended")["kind"], "smm");

    let (_, table, log) = folder.run(&with_tests);
    assert!(table.contains("Recommended: smm") && !log.contains("training "), "{table}{log}");
    let blind = folder.json(&format!("{compare} -o two --models smm,linear"));
    assert_eq!(column(&blind, "validation")[0], column(&ranking, "validation")[0]);
    assert_eq!(
        folder.json(&format!("{compare} -o ood --models linear --ood"))["chosen_on"],
        "fastest"
    );
    folder.refuses(&format!("{compare} -o none --models lstm"), &["lstm", "calisym"]);
}

#[test]
fn calisyms_experiment_has_both_lifts_and_both_baselines() {
    let printed = Folder::new().ok("reproduce calisym --only pendulum --steps 30 --json");
    let rows: Vec<Value> =
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let symplectic = |row: &Value| row["symplectic_residual"].as_f64().is_some_and(|r| r < 1e-12);
    assert_eq!(rows.iter().map(symplectic).collect::<Vec<_>>(), [true, true, false, false]);
}
