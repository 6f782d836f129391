use std::collections::HashMap;

use crate::{Folder, cumulative};

/// A folder with a pendulum and `sweep.toml`, whose fits take a moment.
fn with_sweep(top: &str, tables: &str) -> Folder {
    let folder = Folder::with_pendulum();
    write_sweep(&folder, top, tables);
    folder
}

fn write_sweep(folder: &Folder, top: &str, tables: &str) {
    let set = "[set]\ntrain.steps = 20\ntrain.refine = 'none'\nmodel.kind = 'mlp'";
    folder.write("sweep.toml", format!("config = 'config.toml'\n{top}\n{set}\n{tables}"));
}

/// One column of a sweep's `results.csv`.
fn column(folder: &Folder, sweep: &str, name: &str) -> Vec<String> {
    let table = csv::Reader::from_path(folder.path(&format!("{sweep}/results.csv"))).unwrap();
    let rows = table.into_deserialize::<HashMap<String, String>>();
    rows.map(|row| row.unwrap().remove(name).unwrap()).collect()
}

#[cfg(unix)]
#[test]
fn two_shards_with_one_killed_and_restarted_give_the_table_of_an_unbroken_sweep() {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    let folder = with_sweep("", "[grid]\ntrain.clip = [1, -1]\ntrain.seed = [0, 1]");
    let sweep = |flags: &str| format!("sweep sweep.toml --set train.steps=600 {flags}");
    folder.ok(&sweep("-o unbroken"));
    assert_eq!(column(&folder, "unbroken", "status"), ["done", "done", "failed", "failed"]);
    let second = column(&folder, "unbroken", "directory").remove(1);
    let checkpoint = folder.path(&format!("broken/{second}/checkpoint.json"));

    // First the shard dies together with its fit. Then it dies alone, and its fit runs on.
    for whole_group in [true, false] {
        let written = || std::fs::metadata(&checkpoint).and_then(|file| file.modified()).ok();
        let before = written();
        let mut shard = folder.command(&sweep("-o broken --shard 2/2"));
        let mut shard = shard.process_group(0).stderr(Stdio::null()).spawn().unwrap();
        while written() == before {
            assert!(shard.try_wait().unwrap().is_none(), "the shard ended before its kill");
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        let kill = format!("kill -KILL {}{}", if whole_group { "-" } else { "" }, shard.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(shard.wait().unwrap().code(), None);
        if whole_group {
            folder.ok(&sweep("-o broken --shard 1/2"));
            let status = column(&folder, "broken", "status");
            assert_eq!(status, ["done", "pending", "failed", "pending"]);
        }
    }
    folder.ok(&sweep("-o broken --shard 2/2"));
    assert_eq!(folder.read("broken/results.csv"), folder.read("unbroken/results.csv"));
    assert!(column(&folder, "broken", "error")[3].contains("clip"));
}

#[test]
fn only_trials_with_a_new_config_or_new_data_are_run() {
    let random = "[random]\n'train.learning_rate' = { min = 1e-3, max = 1e-2, log = true }";
    let folder = with_sweep("draws = 1", random);
    let started = |flags: &str| {
        let (code, _, stderr) = folder.run(&format!("sweep sweep.toml -o out {flags}"));
        assert_eq!(code, Some(0), "{stderr}");
        stderr.lines().filter(|line| line.starts_with("trial ")).count()
    };
    assert_eq!((started(""), started("")), (1, 0));
    write_sweep(&folder, "draws = 2", random);
    assert_eq!(started(""), 1);
    let rates = column(&folder, "out", "train.learning_rate");
    assert_ne!(rates[0], rates[1]);

    let status = |flags: &str| {
        assert_eq!(started(&format!("--merge {flags}")), 0);
        column(&folder, "out", "status")
    };
    assert_eq!(status("--set train.batch=8"), ["pending"; 2]);
    assert_eq!(status(""), ["done"; 2]);
    write_sweep(&folder, "draws = 2\nseed = 1", random);
    assert_eq!(status(""), ["pending"; 2]);
    write_sweep(&folder, "draws = 2", random);
    folder.write("log.csv", folder.read("log.csv") + "\n");
    assert_eq!(status(""), ["pending"; 2]);
}

#[test]
fn trials_are_ranked_on_validation_and_their_test_errors_are_those_of_eval() {
    let tables = "data.test.check = ['check.csv']\n[grid]\ntrain.learning_rate = [1e-7, 1e-2]";
    let folder = with_sweep("horizon = 7", tables);
    folder.ok("simulate pendulum -o check.csv --runs 1 --seconds 1 --seed 9");
    let trials = folder.json("sweep sweep.toml -o out")["trials"].take();
    assert_eq!(column(&folder, "out", "rank"), ["2", "1"]);

    let model = trials[1]["directory"].as_str().unwrap();
    let scores = folder.json(&format!("eval out/{model} check.csv --horizon 7"));
    let ratio = |group| cumulative(&scores, "model", group) / cumulative(&scores, "hold", group);
    let expected = (ratio("angle") * ratio("angular_velocity")).sqrt();
    let error = |set: &str| trials[1][format!("{set}:relative_error")].as_f64().unwrap();
    assert!((error("test.check") / expected - 1.0).abs() < 1e-12);
    assert_ne!(error("validation"), error("test.check"));
}

#[test]
fn a_faulty_sweep_is_refused_before_anything_is_written() {
    let folder = Folder::with_pendulum();
    let seeds = "[grid]\ntrain.seed = [0, 1]";
    for (top, tables, flags, words) in [
        ("", "", "", &["nothing to vary"][..]),
        ("draw = 3", seeds, "", &["\"draws\"?", "sweep.toml:2:1"]),
        ("", "[grid]\ntrain.seed = 3", "", &["grid.train.seed", "list", "sweep.toml:8"]),
        ("", "[grid]\ntrain.sed = [0, 1]", "", &["train.sed", "\"seed\"?"]),
        ("", "[grid]\ntrain.steps = [5]", "", &["train.steps", "twice"]),
        ("", "[random]\ntrain.clip = [1]", "", &["draws"]),
        ("draws = 2", "[random]\ntrain.clip = { min = 0, max = 1, log = true }", "", &["positive"]),
        ("draws = 2", "[random]\ntrain.clip = { min = 2, max = 1 }", "", &["smaller"]),
        ("draws = 99999", &format!("{seeds}\n[random]\ntrain.clip = [1]"), "", &["100000"]),
        ("", seeds, "--set train.seed=4", &["varies"]),
        ("", seeds, "--set data.train=lost.csv", &["lost.csv"]),
        ("", seeds, "--shard 0/2", &["from 1 to N"]),
        ("", seeds, "--shard 3/2", &["from 1 to N"]),
    ] {
        write_sweep(&folder, top, tables);
        folder.refuses(&format!("sweep sweep.toml -o out {flags}"), words);
    }
    folder.refuses("sweep config.toml -o out", &["not a sweep file"]);
    assert!(!folder.path("out").exists());

    write_sweep(&folder, "", "[grid]\nstate.0.position = ['nowhere']");
    assert_eq!(folder.run("sweep sweep.toml -o out").0, Some(1));
    assert!(column(&folder, "out", "error")[0].contains("nowhere"));
}
