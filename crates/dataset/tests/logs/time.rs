//! Stamps, periods, gaps and resampling.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::*;

fn stamped(name: &str, stamp: impl Fn(u64) -> String) -> String {
    swing_with(&format!("{name},theta,omega,tau\n"), 80, |k, row| {
        format!("{},{}", stamp(k as u64), joined(&row[1..], ","))
    })
}

fn at_times(times: impl IntoIterator<Item = f64>) -> String {
    let times: Vec<f64> = times.into_iter().collect();
    lines("t,theta,omega,tau\n", times.len(), |k| {
        format!("{},{}", times[k], joined(&swing(times[k]), ","))
    })
}

#[test]
fn every_kind_of_stamp_keeps_the_samples_exactly() {
    let clock = |k: u64| format!("{:02}.{:03}", 23 + k / 50, k % 50 * 20);
    let cases = [
        (stamped("t_ms", |k| (k * 20).to_string()), ""),
        (stamped("TimeUS", |k| (k * 20_000).to_string()), ""),
        (stamped("time", |k| (k * 20).to_string()), ""),
        (stamped("time", |k| (k * 20).to_string()), "data.time_unit = 'ms'"),
        (stamped("t", |k| (k * 20).to_string()), "data.units = { t = 'ms' }"),
        (stamped("t", |k| (k * 200).to_string()), "data.scale = { t = 1e-4 }"),
        (
            stamped("T,elapsed_time", |k| format!("{},{}", 20.0 + k as f64 / 8.0, k as f64 / 50.0)),
            "",
        ),
        (stamped("timestamp", |k| (731_000_000 + k * 20_000).to_string()), ""),
        (stamped("time", |k| format!("{}.{:02}", 1_720_185_443 + k / 50, k % 50 * 2)), ""),
        (stamped("time", |k| (1_720_185_443_007 + k * 20).to_string()), ""),
        (stamped("%time", |k| (1_720_185_443_123_456_789 + k * 20_000_000).to_string()), ""),
        (
            stamped("stamp.sec,stamp.nanosec", |k| {
                format!("{},{}", 1_720_185_443 + k / 50, k % 50 * 20_000_000)
            }),
            "",
        ),
        (stamped("when", |k| format!("2024-07-05T13:17:{}+02:00", clock(k))), ""),
        (stamped("when", |k| format!("05.07.2024 13:17:{}", clock(k))), ""),
        (
            stamped("Time", |k| {
                format!("{}.{:03}", ["23:59:59", "00:00:00"][k as usize / 50], k % 50 * 20)
            }),
            "",
        ),
        (stamped("Frame", |k| (k + 101).to_string()), "data.rate = 50"),
        (stamped("mode", |_| "on".into()), "data.period = 0.02"),
        (stamped("t", |k| format!("{:.1}", (k / 5) as f64 / 10.0)), ""),
    ];
    for (text, more) in cases {
        assert_eq!(differs_from_swing(pendulum(&text, more), 80, 0.0), None, "{}", &text[..90]);
    }
}

#[test]
fn nanoseconds_since_1970_lose_no_digit() {
    let found =
        summary(stamped("stamp", |k| (1_720_185_443_123_456_789 + k * 20_000_001).to_string()));
    assert_eq!((found.period_s, found.jitter_s), (Some(0.020_000_001), Some(0.0)));
}

#[test]
fn an_unknown_unit_or_rate_is_asked_for() {
    let text = lines("time,theta\n", 80, |k| format!("{},{}", k * 20, swing(k as f64 / 50.0)[0]));
    let angle = "state = [{ kind = 'revolute', position = ['theta'] }]";
    assert_has(
        refusal(fit(&text, angle)),
        &["column \"time\"", "advances by 20", "data.time_unit"],
    );
    assert_eq!(summary(&text).period_s, None);
    assert_has(summary(&text).warnings.concat(), &["data.time_unit"]);
    assert_has(refusal(pendulum(stamped("Frame", |k| k.to_string()), "")), &["data.rate"]);
    assert_has(
        refusal(pendulum(swing_csv(9), "data.time = 't'\ndata.rate = 50")),
        &["not frame numbers"],
    );
}

#[test]
fn rounded_stamps_give_back_the_exact_period() {
    let text = lines("t,theta,omega,tau\n", 500, |k| {
        format!("{:.3},{}", k as f64 / 120.0, joined(&swing(k as f64 / 120.0), ","))
    });
    let dataset = pendulum(text, "").unwrap();
    assert_eq!((dataset.step, dataset.runs[0].len()), (1.0 / 120.0, 500));
    assert_eq!(dataset.runs[0].state(499), &swing(499.0 / 120.0)[..2]);
}

#[test]
fn jitter_and_dropped_rows_are_resampled_at_the_meant_period() {
    for seed in 0..8 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut drifting = 0.0;
        let mut time = |k: u32| {
            let jitter = random.random_range(-0.006..0.006);
            drifting += 0.02 + jitter;
            let time = if seed % 2 == 0 { f64::from(k) * 0.02 + jitter } else { drifting };
            (random.random::<f64>() > 0.1).then_some(time)
        };
        let dataset =
            pendulum(at_times([0.0].into_iter().chain((1..1000).filter_map(&mut time))), "")
                .unwrap();
        assert_eq!(dataset.step, 0.02, "seed {seed}");
        assert!(swing_error(&dataset) < 1e-4, "{} {:?}", swing_error(&dataset), dataset.notes);
    }
}

#[test]
fn a_gap_splits_a_run_and_both_pieces_stay_exact() {
    let times =
        (0..50).map(|k| f64::from(k) / 50.0).chain((0..30).map(|k| 3.005 + f64::from(k) / 50.0));
    let text = at_times(times);
    let dataset = pendulum(&text, "").unwrap();
    let pieces: Vec<_> = dataset
        .runs
        .iter()
        .map(|run| (run.label(), run.first_sample(), run.len(), run.time(0)))
        .collect();
    assert_eq!(pieces, [("0", 0, 50, 0.0), ("0", 150, 30, 3.005)]);
    assert!(swing_error(&dataset) < 1e-14);
    assert_eq!(pendulum(&text, "data.max_gap = 3").unwrap().runs.len(), 1);
    let cropped = pendulum(&text, "data.crop = { from = 0.2, to = 0.6 }").unwrap();
    assert_eq!((cropped.runs.len(), cropped.runs[0].len(), cropped.runs[0].time(0)), (1, 21, 0.2));
}

#[test]
fn repeated_rows_merge_and_interleaved_runs_part() {
    let repeated = swing_with("t,theta,omega,tau\n", 80, |k, row| {
        vec![joined(&row, ","); 1 + k % 3].join("\n")
    });
    assert_eq!(differs_from_swing(pendulum(repeated, ""), 80, 0.0), None);
    let interleaved = swing_with("arm,t,theta,omega,tau\n", 80, |k, row| {
        format!("{},{}", ["left", "right"][k % 2], joined(&row, ","))
    });
    let dataset = pendulum(interleaved, "data.run = 'arm'").unwrap();
    assert_eq!((dataset.step, dataset.runs[1].label(), dataset.runs[1].len()), (0.04, "right", 40));
    assert!(swing_error(&dataset) < 1e-14);
}

#[test]
fn columns_at_their_own_rates_share_one_grid() {
    let text = swing_with("t,theta,omega,tau\n", 201, |k, [t, theta, omega, tau]| {
        let omega = if k % 4 == 0 { omega.to_string() } else { String::new() };
        format!(
            "{t},{theta},{omega},{}",
            if k % 10 == 0 { format!("\n{},,,{tau}", t + 0.001) } else { String::new() }
        )
    });
    let dataset = pendulum(text, "").unwrap();
    assert_eq!((dataset.step, dataset.runs.len(), dataset.runs[0].len()), (0.02, 1, 201));
    assert!(swing_error(&dataset) < 1e-3);
    assert_eq!(dataset.runs[0].ports(18), [swing(0.2)[2]]);
}

#[test]
fn decimating_filters_out_what_would_alias_and_keeps_the_impulse() {
    // At a step of 20 ms, 49 Hz would pass for 1 Hz.
    let text = lines("t,theta,omega,tau\n", 3001, |k| {
        let t = k as f64 / 1000.0;
        let [theta, omega, _] = swing(t);
        joined(
            &[
                t,
                theta + 0.05 * (std::f64::consts::TAU * 49.0 * t).sin(),
                omega,
                f64::from(k % 20 < 5),
            ],
            ",",
        )
    });
    let dataset = pendulum(text, "data.step = 0.02").unwrap();
    assert!(swing_error(&dataset) < 2e-4, "{}", swing_error(&dataset));
    assert!((0..150).all(|k| (dataset.runs[0].ports(k)[0] - 0.25).abs() < 1e-9));
}

#[test]
fn stamps_that_advance_by_one_are_not_stretched_to_the_step() {
    // From zero, as a date, and after two weeks of uptime.
    for origin in [0_u64, 1_720_185_443_007, 1_200_000_000] {
        let text = lines("time,theta,omega,tau\n", 2001, |k| {
            format!("{},{}", origin + k as u64, joined(&swing(k as f64 / 1000.0), ","))
        });
        let dataset = pendulum(&text, "data.step = 0.01").unwrap();
        assert_eq!(dataset.runs[0].len(), 201, "{origin}");
    }
    let counted = stamped("t", |k| k.to_string());
    assert_eq!(differs_from_swing(pendulum(counted, "data.step = 0.02"), 80, 1e-12), None);
}

#[test]
fn dates_with_a_month_name_are_read_and_unknown_forms_are_named() {
    let dated = |day: &str| {
        let text = swing_with("time,theta,omega,tau\n", 40, |_, [t, q, v, u]| {
            format!("{day} 10:00:{t:06.3},{q},{v},{u}")
        });
        pendulum(text, "")
    };
    for day in ["04-Mar-2024", "4 Mar 2024"] {
        assert_eq!(dated(day).unwrap().runs[0].time(0), 1_709_546_400.0);
        assert_eq!(differs_from_swing(dated(day), 40, 0.0), None);
    }
    assert_has(refusal(dated("04/03/2024")), &["column \"time\"", "\"04/03/2024 10:00:00.000\""]);
}
