//! Units, angles, bad values, estimated velocities and delays.

use std::f64::consts::{PI, TAU};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::*;

const HEADER: &str = "t,theta,omega,tau\n";

#[test]
fn units_and_scales_convert_both_ways() {
    let log = |header| {
        swing_with(header, 60, |_, [t, q, v, u]| {
            joined(&[t, q.to_degrees(), v * 60.0 / TAU, u * 1e3], ",")
        })
    };
    let stated = "t,theta_deg,omega [rpm],tau (mNm)\n";
    let scales =
        format!("data.scale = {{ theta = {}, 'om*' = {}, tau = 1e-3 }}", PI / 180.0, TAU / 60.0);
    let units = "data.units = { theta = '°', omega = 'rev/min', tau = 'N mm' }";
    for (header, more) in [(stated, ""), (HEADER, units), (HEADER, &scales), (stated, &scales)] {
        let dataset = pendulum(log(header), more).unwrap();
        let mut state = [PI, TAU];
        dataset.to_log_units(0, &mut state);
        assert!((state[0] - 180.0).abs() + (state[1] - 60.0).abs() < 1e-12);
        assert_eq!(differs_from_swing(Ok(dataset), 60, 1e-14), None);
    }
    let (reader, _) = fit(log(stated), PENDULUM).unwrap();
    let (_folder, bare) = saved(log(HEADER));
    assert_eq!(differs_from_swing(reader.read(&[bare]), 60, 1e-14), None);
}

#[test]
fn wrapped_angles_continue_and_remember_their_turns() {
    let logged = |k: usize| (0.3 * k as f64).rem_euclid(TAU);
    let dataset =
        pendulum(lines(HEADER, 100, |k| format!("{},{},15,0", k as f64 / 50.0, logged(k))), "")
            .unwrap();
    assert!(state_errors(&dataset, |t| vec![15.0 * t, 15.0])[0] < 1e-12);
    let tail = dataset.runs[0].slice(30..100);
    assert!((0..70).all(|k| (tail.logged_state(k)[0] - logged(k + 30)).abs() < 1e-12));
    assert_eq!((dataset.notes, dataset.warnings), (vec![], vec![]));
}

#[test]
fn spikes_and_blanks_are_counted_and_kept_out() {
    let (mut random, mut spikes, mut blanks) = (ChaCha8Rng::seed_from_u64(1), 0, 0);
    let text = swing_with(HEADER, 3000, |k, row| {
        let mut cell = |column: usize| match random.random::<f64>() {
            draw if column > 0 && k > 0 && k < 2999 && draw < 0.01 => {
                spikes += 1;
                let size = if column == 3 { 10.0 } else { random.random_range(0.3..3.0) };
                (row[column] + if draw < 0.005 { size } else { -size }).to_string()
            }
            draw if column > 0 && k > 0 && k < 2999 && draw < 0.02 => {
                blanks += 1;
                ["", "NaN", "#N/A", "-9999"][blanks % 4].into()
            }
            _ => (row[column] + if column > 0 { random.random_range(-1e-3..1e-3) } else { 0.0 })
                .to_string(),
        };
        [0, 1, 2, 3].map(&mut cell).join(",")
    });
    let dataset = pendulum(&text, "data.missing = [-9999]").unwrap();
    assert_has(dataset.notes.concat(), &[&format!("{blanks} blank cells, {spikes} spikes")]);
    assert_eq!(differs_from_swing(Ok(dataset), 3000, 0.03), None);
    assert!(
        swing_error(
            &pendulum(&text, "data.missing = [-9999]\ndata.remove_spikes = false").unwrap()
        ) > 1.0
    );
}

#[test]
fn impacts_stops_and_pulses_are_real() {
    // A ball bounces, lies still for a second and bounces on; the input is a pulse now and then.
    let text = lines("t,z,v,u\n", 600, |k| {
        let t = f64::from(k as u32) / 100.0;
        let phase = if (200..300).contains(&k) { 0.0 } else { t % 1.0 };
        let speed = if (200..300).contains(&k) { 0.0 } else { 5.0 - 10.0 * phase };
        joined(&[t, 5.0 * phase * (1.0 - phase), speed, f64::from(k % 97 == 50)], ",")
    });
    let (_, dataset) = fit(text, "state = [{ kind = 'prismatic', position = ['z'], velocity = ['v'] }]\nports.actuation = ['u']").unwrap();
    assert_eq!((dataset.notes, dataset.runs[0].len()), (vec![], 600));
}

#[test]
fn stale_rows_are_replaced_and_a_long_freeze_splits() {
    let mut held = [0.0; 2];
    let text = swing_with(HEADER, 400, |k, [t, theta, omega, tau]| {
        held = if k % 10 == 4 && !(200..220).contains(&k) || (205..215).contains(&k) {
            held
        } else {
            [theta, omega]
        };
        joined(&[t, held[0], held[1], tau], ",")
    });
    let dataset = pendulum(&text, "").unwrap();
    assert_has(dataset.notes.concat(), &["48 stale rows", "1 gap"]);
    assert!(swing_error(&dataset) < 1e-4);
    assert!(swing_error(&pendulum(&text, "data.remove_stale = false").unwrap()) > 0.1);
}

#[test]
fn velocities_are_estimated_as_smoothly_as_the_noise_needs() {
    let rms_error = |count: f64| {
        let text = lines("t,theta\n", 2000, |k| {
            let t = k as f64 / 200.0;
            joined(&[t, (swing(t)[0] / count).round() * count], ",")
        });
        let (_, dataset) =
            fit(text, "state = [{ kind = 'revolute', position = ['theta'] }]").unwrap();
        assert_eq!(dataset.system.state_names().last(), Some("theta_rate"));
        let run = &dataset.runs[0];
        ((0..2000).map(|k| (run.state(k)[1] - swing(run.time(k))[1]).powi(2)).sum::<f64>() / 2000.0)
            .sqrt()
    };
    assert!(rms_error(1e-14) < 1e-7, "{}", rms_error(1e-14));
    // Central differences of this encoder are out by 0.25 rad/s.
    assert!(rms_error(TAU / 1024.0) < 0.01, "{}", rms_error(TAU / 1024.0));
}

#[test]
fn a_velocity_that_is_no_derivative_is_named() {
    let warnings = |change: fn([f64; 4]) -> [f64; 4]| {
        pendulum(swing_with(HEADER, 300, |_, row| joined(&change(row), ",")), "")
            .unwrap()
            .warnings
            .concat()
    };
    assert_eq!(warnings(|row| row), "");
    assert_has(
        warnings(|[t, q, v, u]| [t, q, -v, u]),
        &["\"omega\" is not the derivative of \"theta\"", "sign"],
    );
    assert_has(warnings(|[t, q, v, u]| [t, q, v.to_degrees(), u]), &["degrees per second"]);
    assert_has(warnings(|[t, q, v, u]| [t, q, v * 6.0, u]), &["0.1667 times"]);
    assert_has(warnings(|[t, q, v, u]| [t, q, u, v]), &["explains"]);
    assert_has(warnings(|[t, q, v, u]| [t, q.to_degrees(), v.to_degrees(), u]), &["degrees"]);
    assert_has(
        warnings(|[t, q, v, u]| [t, q.to_degrees(), v, u]),
        &["not the derivative", "degrees"],
    );
}

#[test]
fn the_actuation_is_shifted_by_the_part_of_a_delay_that_no_model_holds() {
    let text = || {
        lines(HEADER, 300, |k| {
            joined(&[k as f64 / 100.0, (k as f64 / 9.0).sin(), 0.0, k as f64], ",")
        })
    };
    for (delay, acting) in [("0.035", 7.5), ("'auto'", 11.0)] {
        let (_, dataset) = fit(text(), &format!("data.delay = {delay}\n{PENDULUM}")).unwrap();
        assert!((dataset.runs[0].ports(11)[0] - acting).abs() < 1e-9, "{delay}");
    }
}

#[test]
fn a_delay_must_leave_most_of_the_inputs_known() {
    let delayed = |delay: f64| fit(swing_csv(501), &format!("data.delay = {delay}\n{PENDULUM}"));
    for (delay, unknown) in [(20.0, "100 %"), (-20.0, "100 %"), (9.0, "90 %")] {
        let error = delayed(delay).unwrap_err();
        assert_eq!(error.config_key(), Some("data.delay"));
        assert_has(refusal::<()>(Err(error)), &["data.delay", unknown, "lasts 10 s", "in seconds"]);
    }
    assert_has(delayed(2.0).unwrap().1.warnings.concat(), &["data.delay", "20 %"]);
    let (reader, dataset) = delayed(0.2).unwrap();
    assert_eq!(dataset.warnings, [""; 0]);
    assert_eq!(reader.read(&[saved(swing_csv(15)).1]).unwrap().runs[0].len(), 15);
    assert_has(refusal(reader.read(&[saved(swing_csv(5)).1])), &["data.delay", "100 %"]);
}

#[test]
fn a_fast_multi_turn_encoder_keeps_its_turns() {
    let motion = |t: f64| vec![60.0 * t * t, 120.0 * t];
    let text = lines("t,theta,omega,tau\n", 150, |k| {
        format!("{},{},1", k as f64 / 50.0, joined(&motion(k as f64 / 50.0), ","))
    });
    assert!(state_errors(&pendulum(text, "").unwrap(), motion)[0] < 1e-9);
}
