//! Logs whose numbers say what their headers do not.

use std::f64::consts::{PI, TAU};

use crate::Folder;
use crate::machines::rod::{PERIOD, PLAIN, csv, error, fitted, logs, torques};

/// The config that `init` writes for `train.csv`.
#[track_caller]
fn proposed(folder: &Folder) -> toml::Value {
    folder.ok("init train.csv -o c.toml --force");
    toml::from_str(&folder.read("c.toml")).unwrap()
}

fn rod<const N: usize>(header: &str, row: impl Fn([f64; 3]) -> [f64; N]) -> Folder {
    logs(header, |seed| PLAIN.rows(seed, 1500).into_iter().map(&row).collect())
}

#[test]
fn pairs_of_units_are_told_apart() {
    for (per_rad, per_speed, unit) in [
        (180.0 / PI, 60.0 / TAU, "deg"),
        (180.0 / PI, 1.0 / TAU, "deg"),
        (1.0 / TAU, 60.0 / TAU, "rev"),
    ] {
        let data = &proposed(&rod("angle,speed,current", |[q, v, u]| {
            [q * per_rad, v * per_speed, u]
        }))["data"];
        assert_eq!(data["units"]["angle"].as_str(), Some(unit));
        assert!(
            (data["scale"]["speed"].as_float().unwrap() * per_speed - 1.0).abs() < 1e-9,
            "{data}"
        );
    }
}

#[test]
fn counters_are_unwrapped_and_signed() {
    for counts in [1024.0, 4000.0, 16384.0] {
        let folder =
            rod("raw_angle,pwm", |[q, _, u]| [(q / TAU * counts).round().rem_euclid(counts), u]);
        assert_eq!(proposed(&folder)["data"]["scale"]["raw_angle"].as_float(), Some(TAU / counts));
    }
    let register = |value: f64| value.round().rem_euclid(65536.0);
    let folder = rod("slide_counts,speed,current", |[q, v, u]| {
        [register(3e4 * q), register(3e3 * v), register(40.0 * u)]
    });
    assert_eq!(proposed(&folder)["data"]["wrap"].as_table().unwrap().len(), 3);
    fitted(&folder, "--set model.kind=linear");
    assert!(error(&folder) < 0.3, "{}", error(&folder));

    let switched = rod("theta,omega,pwm", |[q, v, u]| [q, v, if u > 0.0 { 65535.0 } else { 0.0 }]);
    assert!(proposed(&switched)["data"].get("wrap").is_none());
}

#[test]
fn a_wheel_may_make_more_than_half_a_turn_in_a_step() {
    let folder = logs("theta,omega,tau", |seed| {
        let spin = |[q, v]: &mut [f64; 2], u: f64| {
            let (row, next) = ([q.rem_euclid(TAU), *v, u], 0.97 * *v + 0.5 * u + 5.5);
            (*q, *v) = (*q + PERIOD * (*v + next) / 2.0, next);
            Some(row)
        };
        torques(seed, 1500).into_iter().scan([0.0, 180.0], spin).collect()
    });
    fitted(&folder, "--set model.kind=linear");
    assert!(error(&folder) < 1e-3, "{}", error(&folder));
}

#[test]
fn stamps_in_bursts_or_whole_milliseconds_give_the_true_period() {
    let rows = PLAIN.rows(1, 1500);
    let stamps: [(&dyn Fn(usize) -> f64, f64); 4] = [
        (&|k| (k / 4 * 4 + 3) as f64 * PERIOD + (k % 4) as f64 * 2e-4, PERIOD),
        (&|k| (k as f64 * 2.5).floor() / 1e3, 0.0025),
        (&|k| (k as f64 * 1.25 + 0.1).round() / 1e3, 0.00125),
        (&|k| 45_000.5 + k as f64 * PERIOD / 86_400.0, PERIOD),
    ];
    for (stamp, period) in stamps {
        let folder = Folder::new();
        let lines = rows.iter().enumerate().map(|(k, [q, _, u])| format!("{},{q},{u}\n", stamp(k)));
        folder.write("train.csv", "t,theta,tau\n".to_owned() + &lines.collect::<String>());
        proposed(&folder);
        assert!(
            folder.read("c.toml").contains(&format!("step = {period} ")),
            "{}",
            folder.read("c.toml")
        );
    }
}

#[test]
fn topics_that_take_turns_in_the_rows_are_one_log() {
    let folder = Folder::new();
    let lines = PLAIN.rows(1, 600).into_iter().enumerate().map(|(k, [q, v, u])| {
        let t = 1.7e9 + k as f64 * PERIOD;
        format!("{t:.7},{q},{v},\n{:.7},,,{u}\n", t + 1e-4)
    });
    folder.write(
        "train.csv",
        "t,/joint/position,/joint/velocity,/effort/data\n".to_owned() + &lines.collect::<String>(),
    );
    assert_eq!(proposed(&folder)["state"][0]["velocity"][0].as_str(), Some("/joint/velocity"));
    folder.ok("init train.csv -o own.toml");
    let scores = &folder.json("fit own.toml -o model")["sets"][0];
    let [ours, hold] =
        ["model", "hold"].map(|of| scores[of]["groups"][0]["mean"][0].as_f64().unwrap());
    assert!(ours < 1e-3 * hold, "{ours} against {hold}");
}

/// Two rods as `rostopic echo -p` writes them, in the given order.
fn joint_states(seed: usize, order: [usize; 2]) -> String {
    let (names, rods) = (
        ["hip", "knee"],
        [
            PLAIN.rows(seed, 600),
            crate::machines::rod::Rod { gain: 0.3, ..PLAIN }.rows(seed + 5, 600),
        ],
    );
    let columns = ["name", "position", "velocity", "effort"]
        .map(|part| format!("field.{part}0,field.{part}1"));
    let line = |k: usize| {
        let values =
            [0, 1, 2].map(|part| order.map(|rod| rods[rod][k][part].to_string()).join(","));
        format!(
            "{},{},{}\n",
            1_700_000_000_000_000_000 + 20_000_000 * k,
            order.map(|rod| names[rod]).join(","),
            values.join(",")
        )
    };
    format!("%time,{}\n", columns.join(",")) + &(0..600).map(line).collect::<String>()
}

#[test]
fn ros_joints_are_followed_by_name_through_files_of_any_order() {
    let folder = Folder::new();
    folder.write("train.csv", joint_states(1, [0, 1]));
    folder.write("same.csv", joint_states(2, [0, 1]));
    folder.write("swapped.csv", joint_states(2, [1, 0]));
    assert_eq!(proposed(&folder)["state"][0]["position"][1].as_str(), Some("field.position.knee"));
    folder.write("numbered.toml", folder.read("c.toml").replace(".hip", "0").replace(".knee", "1"));
    for config in ["c.toml", "numbered.toml"] {
        folder.ok(&format!("fit {config} -o model --force --set model.kind=linear"));
        let [same, swapped] = ["same", "swapped"]
            .map(|log| folder.json(&format!("eval model {log}.csv"))["sets"][0]["model"].take());
        assert_eq!(same, swapped, "{config}");
    }
    folder.write("other.csv", folder.read("same.csv").replace("knee", "ankle"));
    folder.refuses("eval model other.csv", &["field.position.knee"]);
    folder.write("mixed.csv", folder.read("same.csv").replacen("hip,knee", "knee,hip", 1));
    folder.refuses("eval model mixed.csv", &["line 3", "name changes"]);
}

#[test]
fn torques_go_to_the_joints_that_they_name() {
    let folder = logs("q_hip,q_knee,dq_hip,dq_knee,tau_knee,tau_hip", |seed| {
        let pairs = PLAIN.rows(seed, 600).into_iter().zip(PLAIN.rows(seed + 5, 600));
        pairs.map(|(a, b)| [a[0], b[0], a[1], b[1], b[2], a[2]]).collect()
    });
    assert_eq!(proposed(&folder)["ports"]["actuation"].to_string(), r#"["tau_hip", "tau_knee"]"#);
    let chain = "--set model.kind=smm --set model.chain.lengths=[1,1] --set model.search=false --set train.steps=0 --set train.refine=none";
    folder.ok(&format!("fit c.toml -o model {chain} --set ports.actuation=['tau_knee','tau_hip']"));
    let stored: serde_json::Value = serde_json::from_str(&folder.read("model/model.json")).unwrap();
    assert_eq!(
        stored["model"]["config"]["smm"]["input"]["value"].to_string(),
        "[[0.0,1.0],[1.0,0.0]]"
    );
    folder.refuses(
        &format!("fit c.toml -o other {chain} --set data.rename.tau_hip=u --set ports.actuation=['tau_knee','u']"),
        &["tau_knee", "named after another joint"],
    );
}

#[test]
fn a_set_point_has_the_unit_of_its_joint() {
    let folder = Folder::new();
    folder.ok("simulate servo -o servo.csv --runs 1 --seconds 20");
    let (header, rows) = folder.table("servo.csv");
    let last = header.split(',').count() - 1;
    let rows: Vec<_> = rows.iter().map(|row| [row[last], row[2]].map(f64::to_degrees)).collect();
    folder.write("train.csv", csv("action,observation.state", &rows));
    let config = proposed(&folder);
    assert_eq!(config["state"][0]["position"][0].as_str(), Some("observation.state"));
    assert!(
        ["action", "observation.state"]
            .iter()
            .all(|name| config["data"]["units"][name].as_str() == Some("deg"))
    );
}

#[test]
fn a_bodys_vertical_and_its_quaternions_sense_are_found() {
    let folder = Folder::new();
    folder.ok("simulate quadrotor -o flight.csv --runs 8 --seconds 3");
    let (header, rows) = folder.table("flight.csv");
    let place = |name: &str| header.split(',').position(|own| own == name).unwrap();
    let changed = |vectors: &[&str], change: fn([f64; 3]) -> [f64; 3]| {
        let line = |row: &Vec<f64>| {
            let mut row = row.clone();
            for first in vectors.iter().map(|name| place(name)) {
                let vector = change([0, 1, 2].map(|k| row[first + k]));
                row[first..first + 3].copy_from_slice(&vector);
            }
            "\n".to_owned() + &row.iter().map(f64::to_string).collect::<Vec<_>>().join(",")
        };
        folder.write("train.csv", header.clone() + &rows.iter().map(line).collect::<String>());
        let config = proposed(&folder);
        (
            config["state"][0].get("gravity").map(ToString::to_string),
            config["data"].get("scale").is_some(),
        )
    };
    let all = ["x", "vx", "wx", "qx"];
    assert_eq!(changed(&[], |same| same), (None, false));
    assert_eq!(changed(&all, |[x, y, z]| [x, z, -y]), (Some("[0.0, -9.81, 0.0]".into()), false));
    assert_eq!(changed(&all, |[x, y, z]| [x, -y, -z]), (Some("[0.0, 0.0, 9.81]".into()), false));
    assert_eq!(changed(&["qx"], |vector| vector.map(|part| -part)), (None, true));
}

#[test]
fn files_of_other_tools_hold_the_same_pendulum() {
    for (file, theta) in [
        ("simulink.mat", "theta"),
        ("nested.npy", "joint.theta"),
        ("groups.h5", "joint.theta"),
        ("midnight.xlsx", "theta"),
    ] {
        let folder = Folder::new();
        folder.ok(&format!("init @/tests/fixtures/tools/{file} -o c.toml"));
        let config = folder.read("c.toml");
        assert!(
            config.contains(&format!("position = [\"{theta}\"]"))
                && config.contains("step = 0.05 "),
            "{config}"
        );
        assert!(
            config.contains("velocity = [") && config.contains("actuation = [\"tau\"]"),
            "{config}"
        );
    }
}
