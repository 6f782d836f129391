//! What a fit says about its own model, and its intervals.

use super::summary;
use crate::Folder;
use crate::machines::rod::{PLAIN, csv, error, logs, torques};

fn remarks(folder: &Folder, options: &str) -> String {
    summary(folder, options)["diagnosis"]["remarks"].to_string()
}

#[test]
fn a_good_model_is_called_usable_everywhere_and_has_no_remark() {
    let folder = PLAIN.logs();
    let result = summary(&folder, "");
    let (diagnosis, verdict) =
        (&result["diagnosis"], result["diagnosis"]["verdict"].as_str().unwrap());
    assert!(
        diagnosis["usable"] == true && diagnosis["horizon_s"].as_f64().unwrap() > 0.7,
        "{diagnosis}"
    );
    assert_eq!(diagnosis["remarks"].to_string(), "[]");
    assert_eq!(result["sets"][0]["model"]["columns"][1]["column"], "omega");
    let page = folder.read("model/report.html");
    assert!(page.find(verdict).unwrap() < page.find("the model beats").unwrap());
    assert!(page.contains("<polygon") && page.contains("Residuals of omega"));
    assert!(folder.ok("fit c.toml -o model --force").contains(verdict));
}

#[test]
fn a_model_that_lacks_the_real_input_is_called_unusable() {
    let folder = logs("theta,omega,tau", |seed| {
        let strong = crate::machines::rod::Rod { gain: 3.0, coulomb: 8.0, ..PLAIN };
        strong
            .rows(seed, 1500)
            .iter()
            .zip(torques(seed + 9, 1500))
            .map(|(r, u)| [r[0], r[1], u])
            .collect()
    });
    let diagnosis = &summary(&folder, "--set model.kind=linear")["diagnosis"];
    assert!(
        diagnosis["usable"] == false && diagnosis["verdict"].to_string().contains("should not"),
        "{diagnosis}"
    );
}

#[test]
fn an_input_that_is_constant_or_only_follows_the_state_is_named() {
    let folder = Folder::new();
    let controlled = |law: fn(f64, f64) -> f64| {
        let step = |state: &mut [f64; 3], _| {
            let ([q, v, _], u) = (*state, law(state[0], state[1]));
            *state = PLAIN.step(*state, &[u], 0);
            Some([q, v, u])
        };
        csv("theta,omega,tau", &(0..600).scan([2.0, 0.0, 0.0], step).collect::<Vec<_>>())
    };
    folder.write("train.csv", controlled(|q, v| 0.3 * v - 2.0 * q));
    assert!(remarks(&folder, "--set model.kind=linear").contains("tau only follows the state"));
    folder.write("train.csv", controlled(|_, _| 1.0));
    let result = folder.json("fit c.toml -o model --force --set model.kind=linear");
    assert!(result["diagnosis"]["remarks"].to_string().contains("tau never moves"), "{result}");
}

#[test]
fn a_model_that_has_not_learned_its_input_disagrees_with_least_squares() {
    let untrained = "--set model.kind=mlp --set train.steps=0 --set train.refine=none";
    assert!(remarks(&PLAIN.logs(), untrained).contains("response to tau disagrees"));
}

#[test]
fn contact_ports_are_said_to_flatter_the_score() {
    let folder = logs("theta,omega,tau,ground_force", |seed| {
        PLAIN
            .rows(seed, 600)
            .iter()
            .zip(torques(5, 600))
            .map(|(r, f)| [r[0], r[1], r[2] - f, f])
            .collect()
    });
    assert!(remarks(&folder, "--set model.kind=linear").contains("logged contact forces"));
}

#[test]
fn a_slip_is_mended_and_a_reset_is_split() {
    let folder = PLAIN.logs();
    let mut rows = PLAIN.rows(1, 1500);
    rows[850..].iter_mut().for_each(|row| row[0] += 0.6);
    folder.write("train.csv", csv("theta,omega,tau", &rows));
    let said = remarks(&folder, "");
    assert!(said.contains("at 17 s") && said.contains("slips"), "{said}");
    assert!(error(&folder) < 0.005, "{}", error(&folder));
    assert_eq!(folder.json("eval model")["sets"][0]["training_share"], 0.0);

    let first = PLAIN.rows(1, 1500);
    let end = (600..).find(|&k| first[k - 1][0] < -0.5).unwrap();
    folder
        .write("train.csv", csv("theta,omega,tau", &[&first[..end], &PLAIN.rows(3, 700)].concat()));
    assert!(remarks(&folder, "").contains("the run is split there"));
    assert!(error(&folder) < 0.005, "{}", error(&folder));
}

#[test]
fn a_single_models_intervals_cover_and_widen_with_time_and_away_from_the_data() {
    let folder = logs("theta,omega,tau", |seed| PLAIN.rows(seed, 6000));
    summary(&folder, "--set model.kind=linear --set model.search=false");
    let coverage = folder.json("eval model test.csv")["sets"][0]["coverage"].as_f64().unwrap();
    assert!((0.82..0.97).contains(&coverage), "{coverage}");

    let widths = |torque: f64| {
        let mut rows = vec![[f64::NAN, f64::NAN, torque]; 1001];
        rows[0] = [0.0, 0.0, torque];
        folder.write("inputs.csv", csv("theta,omega,tau", &rows));
        folder.ok("predict model inputs.csv -o out.csv");
        let (header, rows) = folder.table("out.csv");
        assert!(header.ends_with("theta_low,theta_high,omega_low,omega_high"), "{header}");
        [9, 249, 999].map(|step| rows[step][7] - rows[step][6])
    };
    let (usual, strange) = (widths(0.5), widths(30.0));
    assert!(usual[2] > 1.9 * usual[1] && strange[0] > 2.0 * usual[0], "{usual:?}, {strange:?}");
}
