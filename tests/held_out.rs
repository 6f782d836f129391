//! A stored model finds the data that it was not trained on, and knows the data that it was.

use std::fs;

use serde_json::Value;

use crate::{Folder, PENDULUM};

const LINEAR: &str = "--set model.kind=linear";

/// A folder with `project/logs/b.csv`, `d.csv`, and a config that takes all logs there.
fn project() -> Folder {
    let folder = Folder::new();
    folder.ok("simulate pendulum -o project/logs/b.csv --runs 7 --seconds 3");
    folder.ok("simulate pendulum -o project/logs/d.csv --runs 7 --seconds 3 --seed 1");
    folder.write("project/config.toml", PENDULUM.replace("log.csv", "logs/*.csv"));
    folder
}

fn share(evaluation: &Value, set: usize) -> f64 {
    evaluation["sets"][set]["training_share"].as_f64().unwrap()
}

#[test]
fn eval_scores_the_very_samples_that_were_held_out_or_refuses() {
    let folder = project();
    let fitted = folder.json(&format!("fit project/config.toml -o project/model {LINEAR}"));
    folder.ok("simulate pendulum -o project/logs/a.csv --runs 2 --seconds 3 --seed 2");
    fs::copy(folder.path("project/logs/d.csv"), folder.path("project/logs/c.csv")).unwrap();
    assert_eq!(folder.json("eval project/model")["sets"], fitted["sets"]);
    assert_eq!(share(&fitted, 0), 0.0);

    folder.refuses("eval project/model --set data.crop.from=1", &["cannot be found again"]);
    folder.ok("simulate pendulum -o project/logs/b.csv --runs 7 --seconds 3 --seed 3");
    folder.refuses("eval project/model", &["b.csv", "changed", "name a log"]);
}

#[test]
fn no_absolute_path_is_stored_and_a_moved_project_still_evaluates() {
    let folder = project();
    let root = folder.path("").canonicalize().unwrap();
    let secret = root.file_name().unwrap().to_str().unwrap();
    let holds_secret =
        |file| String::from_utf8_lossy(&fs::read(folder.path(file)).unwrap()).contains(secret);
    let scores = folder.json(&format!("fit project/config.toml -o project/runs/model {LINEAR}"));
    assert!(!holds_secret("project/runs/model/model.json"));

    // What the user types may be stored, and is still not passed on.
    let typed = root.join("project").display().to_string().replace('\\', "/");
    folder.ok(&format!(
        "fit {typed}/config.toml -o typed {LINEAR} --set data.train={typed}/logs/b.csv"
    ));
    folder.ok("export typed -o typed.safetensors");
    assert!(!holds_secret("typed.safetensors"));
    folder.ok("eval typed.safetensors project/logs/d.csv");

    fs::rename(folder.path("project"), folder.path("moved")).unwrap();
    assert_eq!(folder.json("eval moved/runs/model")["sets"], scores["sets"]);
    fs::rename(folder.path("moved/runs/model"), folder.path("alone")).unwrap();
    fs::rename(folder.path("moved"), folder.path("project")).unwrap();
    assert_eq!(folder.json("eval alone")["sets"], scores["sets"]);
}

#[test]
fn training_data_is_recognised_under_another_name_and_format() {
    let folder = project();
    folder.ok("simulate pendulum -o copy.parquet --runs 7 --seconds 3");
    folder.ok("simulate pendulum -o fresh.csv --runs 2 --seconds 3 --seed 9");
    let log = folder.read("project/logs/b.csv");
    let (header, rows) = log.split_once('\n').unwrap();
    let part: Vec<_> = rows.lines().skip(20).take(100).collect();
    folder.write("part.csv", format!("{header}\n{}", part.join("\n")));

    let fit = format!("fit project/config.toml {LINEAR}");
    let tests = "--set data.test.a=['../copy.parquet'] --set data.test.b=['../fresh.csv']";
    let fitted = folder.json(&format!("{fit} -o model {tests}"));
    assert!(share(&fitted, 1) > 0.7 && share(&fitted, 2) == 0.0, "{fitted}");
    assert!(folder.read("model/report.html").contains("% training data)"));
    assert!(folder.ok("eval model part.csv").contains("part.csv (100 % training data)"));
    assert!(!folder.ok("eval model fresh.csv").contains("training data"));
    folder.refuses(
        &format!("{fit} -o other --set data.validation=['../part.csv']"),
        &["also training data"],
    );

    // Of two copies among the training logs, one would be held out while the other is trained on.
    fs::copy(folder.path("project/logs/b.csv"), folder.path("project/logs/b2.csv")).unwrap();
    assert_eq!(folder.json(&format!("{fit} -o doubled"))["sets"][0], fitted["sets"][0]);
}

#[test]
fn the_metrics_of_a_small_mechanical_model_show_its_loss_on_held_out_data() {
    let folder = Folder::new();
    folder.ok("simulate pendulum -o log.csv --runs 12 --seconds 4 --noise 0.001");
    folder.ok("simulate pendulum -o rough.csv --runs 2 --seconds 4 --noise 0.05 --seed 1");
    folder.write("config.toml", PENDULUM.replace("calisym", "smm"));
    let fitted = folder.json("fit config.toml -o model --set data.validation=['rough.csv']");
    let metrics = folder.read("model/metrics.csv");
    assert!(metrics.lines().count() > 1);
    for row in metrics.lines().skip(1) {
        let [train, validation] =
            [3, 4].map(|k| row.split(',').nth(k).unwrap().parse::<f64>().unwrap());
        assert!(validation > 5.0 * train, "{row}");
    }
    assert!(fitted["validation_loss"].as_f64().unwrap() > 0.02);
}
