//! PX4's and ArduPilot's logs of one flight, written here from their formats' descriptions.

use cotangent_dataset::{DataConfig, Dataset, Proposal, inspect};

use crate::support::*;

/// The vehicle flies from 1 s to 5 s of 6.
const TICKS: u64 = 600;

/// North, east and down, their rates, the yaw in rad and its rate.
fn flight(t: f64) -> [f64; 8] {
    [t.sin(), t.cos(), -t, t.cos(), -t.sin(), -1.0, 0.3 * t * t, 0.6 * t]
}

fn motor(tick: u64) -> f64 {
    1000.0 + (tick / 10) as f64
}

fn floats(values: &[f64]) -> Vec<u8> {
    values.iter().flat_map(|value| (*value as f32).to_le_bytes()).collect()
}

/// The position at 10 Hz, the attitude at 20 Hz and its rate at 100 Hz, each at a phase of its own.
pub fn ulog(has_motors: bool, flies: bool) -> Vec<u8> {
    let mut bytes = b"ULog\x01\x12\x35\x01\0\0\0\0\0\0\0\0".to_vec();
    let mut add = |kind: u8, body: &[u8]| {
        bytes.extend([&(body.len() as u16).to_le_bytes()[..], &[kind], body].concat());
    };
    let topics = [
        ("vehicle_local_position", "float x;float y;float z;float vx;float vy;float vz;"),
        ("vehicle_attitude", "float[4] q;"),
        ("vehicle_angular_velocity", "float[3] xyz;"),
        ("actuator_outputs", "float[2] output;"),
        ("vehicle_land_detected", "bool landed;uint8_t[7] _padding0;"),
    ];
    add(b'B', &[0; 40]);
    for (name, fields) in topics {
        add(b'F', format!("{name}:uint64_t timestamp;{fields}").as_bytes());
    }
    for (id, (name, _)) in (0..).zip(topics) {
        add(b'A', &[&[0, id, 0], name.as_bytes()].concat());
    }
    for tick in 0..TICKS {
        let now = flight(tick as f64 / 100.0);
        let messages = [
            (tick % 10 == 0, floats(&now[..6])),
            (tick % 5 == 2, floats(&[(now[6] / 2.0).cos(), 0.0, 0.0, (now[6] / 2.0).sin()])),
            (true, floats(&[0.0, 0.0, now[7]])),
            (tick % 10 == 0 && has_motors, floats(&[motor(tick), 0.0])),
            (tick % 100 == 0, vec![u8::from(!(flies && (100..500).contains(&tick)))]),
        ];
        for (id, (_, values)) in (0..).zip(messages).filter(|(_, (is_due, _))| *is_due) {
            add(
                b'D',
                &[&[id, 0][..], &(9_000_000 + 10_000 * tick).to_le_bytes(), &values].concat(),
            );
        }
    }
    bytes
}

/// As firmware 4 writes it, with two filters and two gyroscopes, of which the second ones are wrong.
pub fn ardupilot() -> Vec<u8> {
    let formats = [
        ("XKF1", 48, "QBfffffffff", "TimeUS,C,Roll,Pitch,Yaw,PN,PE,PD,VN,VE,VD"),
        ("IMU", 26, "QBfffg", "TimeUS,I,GyrX,GyrY,GyrZ,T"),
        ("RCOU", 15, "QHH", "TimeUS,C1,C2"),
        ("EV", 12, "QB", "TimeUS,Id"),
    ];
    let mut bytes = Vec::new();
    for (kind, (name, length, types, labels)) in (1..).zip(formats) {
        let text = format!("{name:\0<4}{types:\0<16}{labels:\0<64}");
        bytes.extend([&[0xa3, 0x95, 0x80, kind, length], text.as_bytes()].concat());
    }
    for tick in 0..TICKS {
        let now = flight(tick as f64 / 100.0);
        let mut add = |kind: u8, body: &[u8]| {
            bytes.extend(
                [&[0xa3, 0x95, kind][..], &(9_000_000 + 10_000 * tick).to_le_bytes(), body]
                    .concat(),
            );
        };
        for (instance, gain) in [(0, 1.0), (1, 3.0)] {
            // 0x4d00 is 20 in half precision.
            add(2, &[vec![instance], floats(&[0.0, 0.0, gain * now[7]]), vec![0, 0x4d]].concat());
            if tick % 10 == 0 {
                let angles = floats(&[0.0, 0.0, gain * now[6].to_degrees() % 360.0]);
                add(1, &[vec![instance], angles, floats(&now[..6])].concat());
            }
        }
        if tick % 10 == 0 {
            add(3, &[(motor(tick) as u16).to_le_bytes(), [0, 0]].concat());
        }
        let events = [(0, 10), (100, 28), (150, 25), (500, 18), (550, 11)];
        events.iter().filter(|event| event.0 == tick).for_each(|event| add(4, &[event.1]));
    }
    bytes
}

fn proposed(bytes: &[u8]) -> (Proposal, Dataset) {
    let (folder, _) = saved(bytes);
    let found = proposal(folder.path(), "log.csv").unwrap();
    let dataset = read_proposed(folder.path(), "log.csv", &found);
    (found, dataset)
}

/// Checks each sample against the flight, and gives their number.
#[track_caller]
fn check_flight(dataset: &Dataset) -> usize {
    assert_eq!(dataset.step, 0.1);
    for run in &dataset.runs {
        for k in 0..run.len() {
            let (t, state) = (run.time(k) - 9.0, run.state(k));
            let now = flight(t);
            let alignment = state[3] * (now[6] / 2.0).cos() + state[6] * (now[6] / 2.0).sin();
            let found = [state[0], state[1], state[2], state[7], state[12], alignment.abs()];
            let wanted = [now[0], now[1], now[2], now[3], now[7], 1.0];
            let is_near =
                found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 5e-3);
            assert!((0.999..5.0).contains(&t) && is_near, "{t}: {found:?} for {wanted:?}");
            assert!((run.ports(k)[0] - motor((100.0 * t).round() as u64)).abs() < 1e-6, "{t}");
        }
    }
    dataset.runs.iter().map(|run| run.len()).sum()
}

#[test]
fn a_flight_is_joined_at_its_slowest_stream_without_the_time_on_the_ground() {
    for (bytes, motor) in
        [(ulog(true, true), "actuator_outputs.output[0]"), (ardupilot(), "RCOU.C1")]
    {
        let (found, dataset) = proposed(&bytes);
        assert_eq!(found.ports.config.actuation, [motor]);
        assert_eq!(found.state[0].config.gravity, Some([0.0, 0.0, 9.81]));
        assert_has(found.data.doubts.concat(), &["on the ground, which is 1.99 s of 5.99 s"]);
        // The ULog has no attitude yet at the first position in flight.
        assert!((39..=40).contains(&check_flight(&dataset)) && dataset.runs.len() == 1);
        assert_eq!(dataset.warnings, [""; 0]);
    }
    let found = summary(ardupilot());
    let temperature = found.signals.iter().find(|signal| signal.name == "IMU_1.T").unwrap();
    assert_eq!(temperature.max, Some(20.0));
}

#[test]
fn a_log_says_what_it_lacks() {
    for (bytes, cause) in
        [(ulog(false, true), "no motor command"), (ulog(true, false), "on the ground")]
    {
        assert_has(refusal(proposal(saved(bytes).0.path(), "log.csv")), &["log.csv", cause]);
    }
}

#[test]
fn a_second_boot_is_a_second_run() {
    for bytes in [ulog(true, true), ardupilot()] {
        let (_, dataset) = proposed(&bytes.repeat(2));
        assert!((78..=80).contains(&check_flight(&dataset)) && dataset.runs.len() == 2);
        assert_has(dataset.notes.concat(), &["starts again 1 time"]);
    }
}

#[test]
fn a_cut_is_noted_and_damage_is_passed_over_or_refused() {
    for whole in [ulog(true, true), ardupilot()] {
        let middle = whole.len() / 2 + 1;
        for cut in [whole[..middle].to_vec(), [&whole[..middle], &[0; 3000]].concat()] {
            let (found, dataset) = proposed(&cut);
            assert_has(found.data.doubts.concat(), &["cut off"]);
            assert!((18..=20).contains(&check_flight(&dataset)));
        }
        let mut bytes = whole.clone();
        bytes[middle..middle + 60].fill(0x11);
        let (_, dataset) = proposed(&bytes);
        assert_has(dataset.warnings.concat(), &["damaged in 1 place", "at byte"]);
        bytes[middle..middle + whole.len() / 4].fill(0x11);
        let (_folder, log) = saved(bytes);
        assert_has(refusal(inspect(&log, &DataConfig::default())), &["damaged", "are no messages"]);
    }
}
