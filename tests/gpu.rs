use std::io::Write;

use crate::Folder;

#[test]
fn a_model_that_is_fitted_on_the_gpu_predicts_alike_on_both_devices() {
    let folder = Folder::with_pendulum();
    let (code, _, log) = folder.run(
        "fit config.toml -o model --device gpu --set model.layers=2 --set train.steps=10 \
         --set train.batch=8 --set train.horizon=4 --set train.refine=none",
    );
    if log.contains("no GPU adapter") && std::env::var_os("COTANGENT_REQUIRE_GPU").is_none() {
        // Written past the harness's capture, so that the skip shows.
        return std::io::stderr().write_all(b"SKIPPED --device gpu: no adapter\n").unwrap();
    }
    assert!(code == Some(0) && log.contains("device: gpu, fused"), "{log}");
    assert!(folder.read("model/model.json").replace(' ', "").contains(r#""device":"gpu""#));

    let [cpu, gpu] = ["cpu", "gpu"].map(|device| {
        folder.ok(&format!(
            "predict model log.csv -o {device}.csv --horizon 9 --stride 40 --device {device}"
        ));
        folder.table(&format!("{device}.csv")).1.concat()
    });
    assert!(!cpu.is_empty() && cpu.len() == gpu.len());
    assert!(cpu.iter().zip(&gpu).all(|(a, b)| (a - b).abs() < 1e-4));
}

#[test]
fn a_machine_without_a_desktop_hears_nothing_of_wayland() {
    let folder = Folder::with_pendulum();
    let mut command = folder.command(
        "fit config.toml -o model --device gpu --set train.steps=0 --set train.refine=none",
    );
    let output = command.env_remove("XDG_RUNTIME_DIR").output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    // Whether or not there is an adapter, the command has looked for one.
    assert!(log.contains("adapter") && !log.contains("XDG_RUNTIME_DIR"), "{log}");
}

#[test]
fn bench_shows_few_barriers_and_that_members_share_their_dispatches() {
    let folder = Folder::new();
    let command = "bench --device gpu --workloads gr-quadrotor --batches 8 --horizon 2 --members 8";
    let (_, printed, log) = folder.run(&format!("{command} --json"));
    if log.contains("no GPU adapter") && std::env::var_os("COTANGENT_REQUIRE_GPU").is_none() {
        return std::io::stderr().write_all(b"SKIPPED bench on a GPU: no adapter\n").unwrap();
    }
    let timing: serde_json::Value = serde_json::from_str(&printed).expect(&log);
    assert_eq!((&timing["members"], &timing["dispatches_per_step"]), (&8.into(), &8.0.into()));
    assert!((1..=60).contains(&timing["barriers"].as_u64().unwrap()), "{timing}");
}
