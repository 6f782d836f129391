//! Rigid bodies.

use nalgebra::{UnitQuaternion, Vector3};

use crate::support::*;

/// A body that spins about its own x axis while that turns about the world's z axis.
pub fn attitude(t: f64) -> UnitQuaternion<f64> {
    UnitQuaternion::from_euler_angles(2.0 * t, 0.4, 1.5 * t)
}

/// Position, `w, x, y, z`, world velocity and body rate.
pub fn tumble(t: f64) -> Vec<f64> {
    let q = attitude(t);
    let rate = Vector3::x() * 2.0 + q.inverse() * Vector3::z() * 1.5;
    let path = [t.sin(), (1.3 * t).cos(), 0.1 * t * t];
    let velocity = [t.cos(), -1.3 * (1.3 * t).sin(), 0.2 * t];
    [&path[..], &[q.w, q.i, q.j, q.k], &velocity, rate.as_slice()].concat()
}

pub fn tumble_csv(header: &str, change: impl Fn(usize, f64, Vec<f64>) -> Vec<f64>) -> String {
    lines(header, 400, |k| {
        format!(
            "{},{}",
            k as f64 / 50.0,
            joined(&change(k, k as f64 / 50.0, tumble(k as f64 / 50.0)), ",")
        )
    })
}

pub const HEADER: &str = "t,x,y,z,qw,qx,qy,qz,vx,vy,vz,wx,wy,wz\n";
const POSE: &str = "[[state]]\nkind = 'body'\nposition = ['x', 'y', 'z']\norientation = { w = 'qw', x = 'qx', y = 'qy', z = 'qz' }\n";
const RATES: &str = "velocity = ['v?']\nangular_velocity = ['w?']\n";

fn worst(dataset: &cotangent_dataset::Dataset) -> f64 {
    state_errors(dataset, tumble).into_iter().fold(0.0, f64::max)
}

#[test]
fn flipped_and_lost_quaternions_are_resampled_on_the_sphere() {
    let text = tumble_csv(HEADER, |k, _, mut state| {
        let factor = if k == 77 {
            0.0
        } else if k % 7 >= 4 {
            -1.0
        } else {
            1.0
        };
        state[3..7].iter_mut().for_each(|part| *part *= factor);
        state
    });
    let (_, same) = fit(&text, &format!("{POSE}{RATES}")).unwrap();
    assert!(worst(&same) < 1e-6);
    assert_eq!(
        [3, 4].map(|k| same.runs[0].logged_state(k)[3] / same.runs[0].state(k)[3]),
        [1.0, -1.0]
    );
    assert_eq!(same.warnings, [""; 0]);
    let (_, finer) = fit(&text, &format!("data.step = 0.013\n{POSE}{RATES}")).unwrap();
    assert!(worst(&finer) < 1e-5);
    let length = |k| finer.runs[0].state(k)[3..7].iter().map(|q| q * q).sum::<f64>();
    assert!((0..finer.runs[0].len()).all(|k| (length(k) - 1.0).abs() < 1e-11));
    assert_has(refusal(fit(&text, &POSE.replace("'qw'", "'wx'"))), &["no unit quaternion"]);
}

#[test]
fn a_pose_alone_gives_both_velocities_in_their_frames() {
    let text = tumble_csv(HEADER, |_, _, state| state);
    assert!(worst(&fit(&text, POSE).unwrap().1) < 1e-5);
    let (_, turned) =
        fit(&text, &format!("{POSE}velocity_frame = 'body'\nangular_velocity_frame = 'world'"))
            .unwrap();
    let (q, state) = (attitude(2.0), tumble(2.0));
    let wanted = [
        q.inverse() * Vector3::from_row_slice(&state[7..10]),
        q * Vector3::from_row_slice(&state[10..]),
    ];
    let found = &turned.runs[0].state(100)[7..];
    assert!(found.iter().zip(wanted.iter().flatten()).all(|(a, b)| (a - b).abs() < 1e-5));
}

#[test]
fn a_wrong_frame_is_named() {
    let text = tumble_csv(HEADER, |_, _, state| state);
    for (key, wrong, right) in
        [("velocity_frame", "body", "world"), ("angular_velocity_frame", "world", "body")]
    {
        let (_, dataset) = fit(&text, &format!("{POSE}{RATES}{key} = '{wrong}'")).unwrap();
        assert_has(dataset.warnings.concat(), &[&format!("set {key} = \"{right}\"")]);
    }
}

#[test]
fn logged_euler_angles_keep_the_logs_turns() {
    // A heading from 0 to 360 degrees, a pitch past the vertical and a roll that is not wrapped.
    let angles = |k: usize| [(350.0 + 3.0 * k as f64) % 360.0, 120.0, 720.0 - 2.0 * k as f64];
    let text = lines("t,a_deg,b_deg,c_deg\n", 200, |k| {
        format!("{},{}", 1000.0 + k as f64 / 50.0, joined(&angles(k), ","))
    });
    let state = "[[state]]\nkind = 'body'\neuler = { order = 'ZYX', angles = ['a', 'b', 'c'] }";
    let dataset = fit(&text, state).unwrap().1;
    for k in 0..200 {
        let found = dataset.logged_euler_angles(0, k);
        assert!(found.iter().zip(angles(k)).all(|(a, b)| (a - b).abs() < 1e-9), "{k} {found:?}");
    }
}

#[test]
fn euler_angles_of_every_order_go_in_and_come_back() {
    let angles = |t: f64| [100.0 * t, 50.0 + 20.0 * t.sin(), -70.0 * t];
    let text = lines("t,a_deg,b_deg,c_deg\n", 200, |k| {
        format!("{},{}", k as f64 / 50.0, joined(&angles(k as f64 / 50.0), ","))
    });
    let read = |order: &str| {
        fit(
            &text,
            &format!(
                "[[state]]\nkind = 'body'\neuler = {{ order = '{order}', angles = ['a', 'b', 'c'] }}"
            ),
        )
    };
    for order in "XYZ XZY YXZ YZX ZXY ZYX XYX XZX YXY YZY ZXZ ZYZ"
        .split(' ')
        .flat_map(|o| [o.to_owned(), o.to_lowercase()])
    {
        let (dataset, mut found) = (read(&order).unwrap().1, Vec::new());
        for k in 0..200 {
            found = dataset.euler_angles(0, dataset.runs[0].state(k), &found);
            assert!(
                found.iter().zip(angles(k as f64 / 50.0)).all(|(a, b)| (a - b).abs() < 1e-9),
                "{order} {k} {found:?}"
            );
        }
    }
    // nalgebra's roll, pitch and yaw turn about the fixed x, y and z.
    let [a, b, c] = angles(0.2).map(f64::to_radians);
    for (order, wanted) in [
        ("xyz", UnitQuaternion::from_euler_angles(a, b, c)),
        ("ZYX", UnitQuaternion::from_euler_angles(c, b, a)),
    ] {
        let found = read(order).unwrap().1.runs[0].state(10)[3..7].to_vec();
        assert!(
            found
                .iter()
                .zip([wanted.w, wanted.i, wanted.j, wanted.k])
                .all(|(a, b)| (a - b).abs() < 1e-12)
        );
    }
    assert_has(refusal(read("ZyX")), &["no Euler order"]);
}
