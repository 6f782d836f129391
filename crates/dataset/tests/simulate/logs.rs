use cotangent_dataset::simulate::{Options, Simulator};
use cotangent_dataset::state::Quantity;

use crate::{gap, named};

fn short() -> Options {
    Options { runs: 2, seconds: 1.0, ..Options::default() }
}

#[test]
fn each_row_flows_to_the_next_under_its_own_ports() {
    for &name in Simulator::names() {
        let simulator = named(name);
        let step = if name == "hopper" { 0.01 } else { 0.1 };
        let run = &simulator
            .run(&Options { seconds: 3.0 * step, step: Some(step), ..short() })
            .unwrap()[1];
        assert_eq!((run.len(), run.label()), (4, "1"));
        let mut firmware = simulator.firmware(step);
        for row in 0..3 {
            let next =
                simulator.flow(run.state(row), &firmware.pass(run.ports(row)), step).unwrap();
            assert_eq!(next, run.state(row + 1), "{name}");
        }
    }
}

#[test]
fn a_seed_fixes_each_run() {
    let run = |options| named("double-pendulum").run(&options).unwrap();
    let runs = run(short());
    assert_eq!(runs, run(Options { runs: 3, ..short() })[..2]);
    assert_ne!(runs[0].state(0), runs[1].state(0));
    assert_ne!(runs[0].state(0), run(Options { seed: 1, ..short() })[0].state(0));
}

#[test]
fn noise_changes_the_readings_and_not_the_motion() {
    let [clean, noisy] = [0.0, 0.01]
        .map(|noise| named("quadrotor").run(&Options { noise, ..short() }).unwrap().remove(0));
    let mut squares = 0.0;
    for row in 0..clean.len() {
        assert_eq!(clean.ports(row), noisy.ports(row));
        let length: f64 = noisy.state(row)[3..7].iter().map(|part| part * part).sum();
        assert!(gap(&[length], &[1.0]) < 1e-12);
        squares +=
            (7..13).map(|i| (clean.state(row)[i] - noisy.state(row)[i]).powi(2)).sum::<f64>();
    }
    let deviation = (squares / (6 * clean.len()) as f64).sqrt();
    assert!((deviation - 0.01).abs() < 1e-3, "{deviation}");
}

#[test]
fn driven_systems_stay_bounded_over_long_runs() {
    for &name in Simulator::names() {
        let simulator = named(name);
        if simulator.system().port_width() == 0 || name == "hopper" {
            continue;
        }
        for step in [None, Some(0.1)] {
            let runs = simulator.run(&Options { seconds: 200.0, step, ..short() }).unwrap();
            for group in simulator.system().groups() {
                let limit = match group.quantity {
                    Quantity::Angle => continue,
                    Quantity::Position if name == "rigid-body" => continue,
                    Quantity::Position => 15.0,
                    _ => 35.0,
                };
                let rows = runs.iter().flat_map(|run| (0..run.len()).map(|row| run.state(row)));
                let values = rows.flat_map(|state| &state[group.entries.clone()]);
                let peak = values.fold(0.0, |peak: f64, value| peak.max(value.abs()));
                assert!(peak < limit, "{name}, step {step:?}: {} reaches {peak}", group.name);
            }
        }
    }
}

#[test]
fn the_hopper_stays_upright_and_keeps_hopping() {
    for run in named("hopper").run(&Options { runs: 4, seconds: 20.0, ..short() }).unwrap() {
        let heights = || (0..run.len()).map(|row| run.state(row)[2]);
        assert!(heights().all(|z| (0.2..1.0).contains(&z)));
        assert!(heights().skip(1800).any(|z| z > 0.55));
    }
    let error = named("hopper").run(&Options { step: Some(0.05), ..short() }).unwrap_err();
    assert!(error.to_string().contains("at most 0.01 s"), "{error}");
}

#[test]
fn default_swing_up_logs_cover_the_whole_circle() {
    for (name, angle) in [("cartpole", 2), ("acrobot", 0), ("acrobot", 1), ("furuta", 1)] {
        let mut sectors = [0; 8];
        for run in named(name).run(&Options::default()).unwrap() {
            for row in 1..run.len() {
                let turn = (run.state(row)[angle] / std::f64::consts::TAU).rem_euclid(1.0);
                sectors[(8.0 * turn) as usize] += 1;
            }
        }
        assert!(sectors.iter().sum::<usize>() <= 8192);
        assert!(sectors.iter().all(|&count| count > 150), "{name}: {sectors:?}");
    }
}

#[test]
fn bad_names_and_options_are_explained() {
    let unknown = |name| Simulator::named(name).unwrap_err().to_string();
    assert!(unknown("pendulm").contains("\"pendulm\"; there are pendulum, double-pendulum"));
    for name in ["spherical-chain", "spherical-chain-0", "spherical-chain-K", "spherical-chain-65"]
    {
        assert!(unknown(name).contains("number of links from 1 to 64"));
    }
    for (options, cause) in [
        (Options { runs: 0, ..short() }, "runs is 0"),
        (Options { seconds: 0.001, ..short() }, "from one step (0.02 s)"),
        (Options { seconds: f64::NAN, ..short() }, "seconds is NaN"),
        (Options { noise: -1.0, ..short() }, "noise is -1"),
        (Options { step: Some(0.0), ..short() }, "step is 0"),
        (Options { runs: usize::MAX, ..short() }, "fewer runs"),
    ] {
        let error = named("pendulum").run(&options).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
