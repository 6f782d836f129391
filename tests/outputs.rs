//! No command replaces an input, or a file that it did not write.

use std::fs;

use crate::{Folder, PENDULUM, QUICK};

const MINE: &str = "run,t,theta,omega,tau\nwritten by hand\n";

fn with_model() -> Folder {
    let folder = Folder::with_pendulum();
    folder.ok("fit config.toml -o model --set model.kind=linear");
    folder
}

#[test]
fn a_file_is_replaced_only_by_the_command_that_wrote_it_or_with_force() {
    let folder = with_model();
    folder.write("sweep.toml", "config = 'config.toml'\n[grid]\nmodel.kind = ['linear']");
    let plan = "plan model --from 0.2,0 --to 0,0 --duration 1";
    let compare = "compare config.toml --models linear";
    for (command, file) in [
        ("simulate pendulum --runs 1 -o a.csv", "a.csv"),
        ("simulate pendulum --runs 1 -o a.parquet", "a.parquet"),
        ("init log.csv -o a.toml", "a.toml"),
        ("predict model log.csv -o b.csv", "b.csv"),
        ("eval model --report a.html", "a.html"),
        ("export model -o main.c", "main.c"),
        ("export model -o other.c", "other.h"),
        ("export model -o a.onnx", "a.onnx"),
        ("export model -o a.safetensors", "a.safetensors"),
        (&format!("{plan} -o p"), "p/plan.csv"),
        (&format!("{plan} -o q"), "q/report.html"),
        (&format!("{compare} -o c"), "c/ranking.json"),
        (&format!("{compare} -o d"), "d/report.html"),
        ("sweep sweep.toml -o s", "s/results.csv"),
    ] {
        fs::create_dir_all(folder.path(file).parent().unwrap()).unwrap();
        folder.write(file, MINE);
        folder.refuses(command, &[file, "--force"]);
        assert_eq!(folder.read(file), MINE, "{command}");
        folder.ok(&format!("{command} --force"));
        assert_ne!(fs::read(folder.path(file)).unwrap(), MINE.as_bytes(), "{command}");
        folder.ok(command);
    }
    folder.ok("simulate cartpole --seed 5 -o a.csv");
    folder.refuses("predict model log.csv -o a.csv", &["--force"]);
    folder.write("main.c", folder.read("main.c") + "/* tuned by hand */\n");
    folder.refuses("export model -o main.c", &["main.c", "--force"]);

    // Outputs that were copied without the folder's list are still known by their first bytes.
    fs::remove_file(folder.path(".cotangent-outputs")).unwrap();
    for output in ["other.c", "a.onnx", "a.safetensors"] {
        folder.ok(&format!("export model -o {output}"));
    }
    folder.ok("predict model log.csv -o b.csv");
}

#[test]
fn a_fit_leaves_other_peoples_files_in_its_directory() {
    let folder = Folder::with_pendulum();
    let fit = "fit config.toml -o out --set model.kind=linear";
    fs::create_dir(folder.path("out")).unwrap();
    for file in ["out/metrics.csv", "out/report.html"] {
        folder.write(file, MINE);
        folder.refuses(fit, &[file, "--force"]);
        assert_eq!(folder.read(file), MINE);
        fs::remove_file(folder.path(file)).unwrap();
    }
    folder.write("out/eval.html", MINE);
    folder.ok(fit);
    folder.ok("eval out");
    folder.ok(&format!("{fit} --force"));
    assert_eq!(folder.read("out/eval.html"), MINE);
}

#[test]
fn an_input_is_not_replaced_even_with_force() {
    let folder = Folder::with_pendulum();
    folder.ok("simulate pendulum -o check.csv --runs 1 --seed 3");
    folder.ok("simulate pendulum -o new.csv --runs 1 --seed 4");
    folder.ok("fit config.toml -o model --set model.kind=linear --set data.test.a=['check.csv']");
    for input in ["log.csv", "./log.csv", "check.csv", "config.toml", "model/model.json"] {
        let before = folder.read(input);
        for command in
            ["predict model new.csv -o", "export model --format onnx -o", "eval model --report"]
        {
            folder.refuses(&format!("{command} {input} --force"), &["would replace"]);
        }
        assert_eq!(folder.read(input), before);
    }
    folder.refuses("predict model new.csv -o new.csv --force", &["would replace the log"]);
    folder.refuses("init new.csv -o new.csv --force", &["would replace the log"]);
    fs::rename(folder.path("log.csv"), folder.path("metrics.csv")).unwrap();
    folder.write("here.toml", PENDULUM.replace("log.csv", "metrics.csv"));
    folder.refuses("fit here.toml -o . --force", &["would replace the log"]);
}

#[test]
fn a_failed_fit_leaves_the_old_model_whole() {
    let folder = Folder::with_pendulum();
    let content = || {
        let entries =
            fs::read_dir(folder.path("model")).unwrap().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = entries.map(|path| (fs::read(&path).unwrap(), path)).collect();
        files.sort();
        files
    };
    folder.ok(&format!("fit config.toml -o model {QUICK}"));
    let before = content();
    for kind in ["calisym", "mlp"] {
        let bad = format!(
            "fit config.toml {QUICK} --set train.learning_rate=1e6 --set model.kind={kind}"
        );
        let (code, _, stderr) = folder.run(&format!("{bad} -o model --force"));
        assert!(code == Some(1) && stderr.contains("training failed"), "{kind}: {stderr}");
        assert!(content() == before, "{kind}");
        folder.refuses(&format!("{bad} -o model --resume"), &["finished model"]);
        for _ in 0..2 {
            assert_eq!(folder.run(&format!("{bad} -o fresh --resume")).0, Some(1));
        }
        assert!(!folder.path("fresh/model.json").exists());
    }
}

#[test]
fn predictions_that_are_all_nan_are_an_error() {
    let folder = with_model();
    folder.ok("predict model log.csv -o out.csv");
    let before = folder.read("out.csv");
    let (code, _, stderr) =
        folder.run("predict model log.csv -o out.csv --set data.scale.tau=1e39");
    assert!(code == Some(1) && stderr.contains("every rollout"), "{code:?}: {stderr}");
    assert_eq!(folder.read("out.csv"), before);
}
