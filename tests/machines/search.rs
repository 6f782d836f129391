//! `init` and `fit` with no key set find the parts that a log has, and no others.

use super::rod::{PERIOD, PLAIN, Rod, assert_found, counted, error, fitted, keys, logs, torques};
use crate::Folder;

#[test]
fn a_clean_log_gives_a_plain_model() {
    for kind in ["smm", "linear"] {
        let folder = PLAIN.logs();
        assert!(fitted(&folder, &format!("--set model.kind={kind}")).is_null(), "{kind}");
        folder.ok("export model -o model.c");
        assert!(folder.read("model.h").contains("MODEL_HIDDEN_WIDTH 0"));
    }
}

#[test]
fn an_encoders_rounding_is_not_taken_for_a_part() {
    let rounded = |seed| PLAIN.rows(seed, 1500).iter().map(|r| [counted(r[0]), r[2]]).collect();
    let folder = logs("theta,tau", rounded);
    let machine = fitted(&folder, "");
    assert!(machine.is_null() && error(&folder) < 0.03, "{machine}, {}", error(&folder));
}

#[test]
fn each_part_of_an_actuator_is_found_alone_and_with_its_value() {
    for (rod, key, truth) in [
        (Rod { delay: 0.07, ..PLAIN }, "actuator.delay", 0.07),
        (Rod { delay: 0.007, ..PLAIN }, "actuator.delay", 0.007),
        (Rod { lag: 0.072, ..PLAIN }, "actuator.lag", 0.072),
        (Rod { saturation: 4.0, ..PLAIN }, "actuator.saturation", 4.0),
        (Rod { dead_zone: 0.8, ..PLAIN }, "actuator.dead_zone", 0.8),
    ] {
        let folder = rod.logs();
        let machine = fitted(&folder, "");
        assert_eq!(keys(&machine), [key]);
        assert_found(&machine, key, truth, 0.02);
        assert!(error(&folder) < 0.005, "{key}: {}", error(&folder));
    }
}

#[test]
fn parts_are_found_together_and_printed_with_their_units() {
    let folder = Rod { delay: 0.04, lag: 0.05, saturation: 5.0, ..PLAIN }.logs();
    folder.ok("init train.csv -o c.toml");
    let printed = folder.json("fit c.toml -o model")["findings"].to_string();
    for part in ["delay 40.0 ms", "lag 50.0 ms", "saturation 5.00 units of tau"] {
        assert!(printed.contains(part), "{part} in {printed}");
    }
}

#[test]
fn the_model_does_not_depend_on_how_many_parts_are_fitted_side_by_side() {
    let folder = Rod { delay: 0.04, saturation: 5.0, dead_zone: 0.8, ..PLAIN }.logs();
    folder.ok("init train.csv -o c.toml");
    let [alone, shared] = ["1", "12"].map(|threads| {
        let mut fit = folder.command(&format!("fit c.toml -o on{threads}"));
        assert!(fit.env("RAYON_NUM_THREADS", threads).output().unwrap().status.success());
        folder.read(&format!("on{threads}/model.json"))
    });
    assert!(alone.contains("actuator.saturation"));
    assert_eq!(alone, shared);
}

#[test]
fn what_an_input_does_between_rows_is_found() {
    let folder = Rod { is_sampled: true, ..PLAIN }.logs();
    assert_eq!(fitted(&folder, "")["timing"], "sampled");
    assert!(error(&folder) < 0.005, "{}", error(&folder));

    let folder = logs("theta,omega,tau", |seed| {
        let rows = PLAIN.rows(seed, 1500);
        rows.windows(2).map(|pair| [pair[1][0], pair[1][1], pair[0][2]]).collect()
    });
    assert_eq!(fitted(&folder, "")["timing"], "after");
    assert!(error(&folder) < 0.005, "{}", error(&folder));
}

#[test]
fn a_gear_and_a_velocity_with_a_gain_or_a_filter_are_found() {
    let changed = |change: fn(&[[f64; 3]], usize) -> [f64; 3]| {
        let folder = logs("theta,omega,tau", |seed| {
            let rows = PLAIN.rows(seed, 1500);
            (0..rows.len()).map(|k| change(&rows, k)).collect()
        });
        (fitted(&folder, ""), error(&folder))
    };
    let (geared, share) = changed(|rows, k| [5.0 * rows[k][0], 5.0 * rows[k][1], rows[k][2]]);
    assert_found(&geared, "sensor.gain", 5.0, 0.01);
    assert!(share < 0.005, "{share}");

    let (scaled, share) = changed(|rows, k| [rows[k][0], 0.9375 * rows[k][1], rows[k][2]]);
    assert_found(&scaled, "sensor.velocity_gain", 0.9375, 0.005);
    assert!(share < 0.005, "{share}");

    let (late, share) = changed(|rows, k| {
        let mean = (0..7).map(|age| rows[k.saturating_sub(age)][1]).sum::<f64>() / 7.0;
        [rows[k][0], mean, rows[k][2]]
    });
    assert!(keys(&late).contains(&"sensor.velocity_delay") && share < 0.03, "{late}, {share}");
}

#[test]
fn a_network_gets_the_delay_too() {
    let folder = Rod { delay: 0.08, ..PLAIN }.logs();
    let machine =
        fitted(&folder, "--set model.kind=mlp --set train.steps=300 --set train.refine=none");
    assert_found(&machine, "actuator.delay", 0.08, 0.1);
}

#[test]
fn the_simulated_servo_is_found_and_planned_through_its_delay_and_slew_limit() {
    let folder = Folder::new();
    folder.ok("simulate servo -o train.csv --runs 8");
    folder.ok("simulate servo -o test.csv --runs 2 --seed 1");
    let machine = fitted(&folder, "");
    assert_eq!(machine["servo"], "position");
    assert_found(&machine, "actuator.delay", 0.03, 0.05);
    assert_found(&machine, "actuator.slew", 5.0, 0.05);
    assert!(error(&folder) < 0.01, "{}", error(&folder));
    let plan = folder.json("plan model --from 0,0 --to 1,0 --duration 0.6 -o out --simulate servo");
    assert!(plan["final_distance"].as_f64().unwrap() < 0.01, "{plan}");
}

#[test]
fn a_speed_alone_is_an_output() {
    let folder = logs("speed,voltage", |seed| {
        let spin = |speed: &mut f64, volts: f64| {
            let next = 8.0 * volts + (*speed - 8.0 * volts) * (-PERIOD / 0.3).exp();
            Some([std::mem::replace(speed, next), volts])
        };
        torques(seed, 1500).into_iter().scan(0.0, spin).collect()
    });
    fitted(&folder, "");
    assert!(folder.read("c.toml").contains("kind = \"output\""));
    assert!(error(&folder) < 0.01, "{}", error(&folder));
}

#[test]
fn a_condition_is_proposed_and_holds_at_a_value_that_training_lacked() {
    let log = |gains: &[f64]| {
        let run = |(run, &gain): (usize, &f64)| {
            let rows = Rod { gain, ..PLAIN }.rows(run, 250).into_iter().enumerate();
            rows.map(move |(k, [q, v, u])| {
                format!("{run},{},{q},{v},{u},{gain}\n", k as f64 / 50.0)
            })
        };
        let rows: String = gains.iter().enumerate().flat_map(run).collect();
        format!("run,t,theta,omega,tau,supply\n{rows}")
    };
    let folder = Folder::new();
    folder.write("train.csv", log(&[0.5, 1.0, 1.5].repeat(4)));
    folder.write("test.csv", log(&[0.75, 1.8]));
    assert_found(&fitted(&folder, ""), "depends.gain.supply", 1.0, 0.02);
    assert!(error(&folder) < 0.005, "{}", error(&folder));
    let plan = "plan model --from 0,0 --to 0.3,0 -o out --guesses 1";
    folder.refuses(plan, &["--conditions", "supply"]);
    folder.ok(&format!("{plan} --conditions 0.75"));
    let holding = folder.table("out/plan.csv").1.pop().unwrap()[3];
    assert!((0.75 * holding - 9.81 * 0.3_f64.sin()).abs() < 0.02, "{holding}");
}
