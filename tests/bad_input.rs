use std::fs;

use crate::{Folder, PENDULUM, QUICK};

#[test]
fn faults_in_a_config_are_pointed_at() {
    let folder = Folder::with_pendulum();
    for (old, new, words) in [
        ("log.csv", "gone.csv", &["gone.csv", "config.toml:2:10"][..]),
        ("\"omega\"", "\"omega_1\"", &["omega_1", "log.csv", "config.toml:8:13", "\"omega\""]),
        ("velocity", "velocty", &["velocty", "config.toml:8:1", "did you mean \"velocity\""]),
        ("\"calisym\"", "\"calisym\"\nlayrs = 3", &["model.layrs", "config.toml:15:1", "layers"]),
        ("\"calisym\"", "\"calisym\"\nlayers = 0", &["model.layers", "config.toml:15:1"]),
        ("\"calisym\"", "\"gpt\"", &["gpt", "config.toml:14:1", "calisym"]),
        ("[ports]", "[port]", &["\"port\"", "config.toml:10:2"]),
        ("[ports]", "[train]\nbatch = -1\n[ports]", &["train.batch", "config.toml:11:1"]),
        ("[ports]", "[ports", &["not TOML", "config.toml:10:"]),
    ] {
        folder.write("config.toml", PENDULUM.replace(old, new));
        folder.refuses("fit config.toml -o model", words);
        assert!(!folder.path("model").exists(), "{new}");
    }
    folder.write("config.toml", PENDULUM);
    folder.refuses("fit config.toml --set train.sede=1", &["--set train.sede=1", "seed"]);
    folder.refuses("fit config.toml --set state.3.kind=body", &["--set state.3.kind"]);
    folder.refuses("fit config.toml --set train.learning_rate=-1", &["not a positive number"]);
    folder.refuses("fit config.toml -o log.csv", &["log.csv"]);
    folder.refuses("fit none.toml", &["none.toml"]);
}

#[test]
fn faults_in_a_log_name_their_line() {
    let folder = Folder::with_pendulum();
    let log = folder.read("log.csv");
    for (column, cell, words) in
        [(3, "oops", ["oops", "omega"]), (1, "0.001", ["time", "backwards"])]
    {
        let mut lines: Vec<Vec<_>> = log.lines().map(|line| line.split(',').collect()).collect();
        lines[41][column] = cell;
        let lines: Vec<_> = lines.iter().map(|cells| cells.join(",")).collect();
        folder.write("log.csv", lines.join("\n"));
        folder.refuses("fit config.toml", &[&words[..], &["log.csv", "42"]].concat());
    }
}

#[test]
fn faults_in_a_model_or_its_use_are_named() {
    let folder = Folder::with_pendulum();
    folder.ok(&format!("fit config.toml -o model {QUICK}"));
    folder.refuses("eval nowhere", &["nowhere"]);
    folder.refuses("eval model log.csv --horizon 100000", &["100000 steps", "log.csv"]);
    folder.refuses("eval model --horizon -3", &["--horizon"]);
    folder.refuses("eval model --set model.layers=3", &["only keys of [data]"]);
    folder.refuses("predict model log.csv -o log.csv", &["would replace the log"]);
    folder.refuses("predict model log.csv -o out.csv --energy", &["no energy"]);
    for entry in fs::read_dir(folder.path("model")).unwrap() {
        let path = entry.unwrap().path();
        let (name, whole) = (path.file_name().unwrap().to_str().unwrap(), fs::read(&path).unwrap());
        if name.starts_with("weights") || name == "model.json" {
            fs::write(&path, &whole[..whole.len() / 2]).unwrap();
            folder.refuses("eval model", &[name, "damaged"]);
            fs::write(&path, whole).unwrap();
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn asking_for_a_gpu_where_there_is_none_is_refused() {
    let folder = Folder::with_pendulum();
    let without_drivers = |device: &str| {
        let mut command = folder.command(&format!("fit config.toml --device {device} {QUICK}"));
        for name in ["VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES"] {
            command.env(name, folder.path("none.json"));
        }
        let output = command.output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let (code, message) = without_drivers("gpu");
    assert!(code == Some(2) && message.contains("--device gpu"), "{code:?}: {message}");
    let (code, message) = without_drivers("auto");
    assert!(code == Some(0) && message.contains("device: cpu"), "{code:?}: {message}");
}
