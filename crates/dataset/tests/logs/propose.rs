//! Configs from logs alone.

use cotangent_dataset::state::Frame;
use cotangent_dataset::{DataConfig, Proposal, StateKind, propose};
use nalgebra::Vector3;

use crate::rotations::{HEADER, attitude, tumble_csv};
use crate::support::*;

fn proposed(text: String) -> Proposal {
    let (_folder, log) = saved(text);
    propose(&[log], &DataConfig::default()).unwrap()
}

#[test]
fn pairs_come_from_the_numbers_and_inputs_are_measured_ones() {
    let header = "time,b,cart,a,c,d,target_a,tau_cmd,tau_meas,volts\n";
    let proposal = proposed(swing_with(header, 400, |_, [t, q, v, u]| {
        joined(
            &[t, v, (0.7 * t).sin(), q, 0.7 * (0.7 * t).cos(), -4.0 * q, q, u, 0.9 * u, 24.0],
            ",",
        )
    }));
    let blocks: Vec<_> = proposal
        .state
        .iter()
        .map(|b| (b.config.kind, b.config.position.concat(), b.config.velocity.concat()))
        .collect();
    assert_eq!(
        blocks,
        [
            (StateKind::Prismatic, "cart".into(), "c".into()),
            (StateKind::Revolute, "a".into(), "b".into())
        ]
    );
    assert_eq!(proposal.ports.config.actuation, ["tau_meas"]);
    assert_eq!(proposal.unused, ["d", "target_a", "tau_cmd"]);
    assert_has(proposal.state[1].doubts.concat(), &["\"a\"", "prismatic"]);
}

#[test]
fn wrapped_degrees_and_a_reversed_velocity_are_corrected() {
    let proposal = proposed(swing_with("t,angle,speed\n", 400, |_, [t, q, v, _]| {
        joined(&[t, (q + 3.0 * t).to_degrees().rem_euclid(360.0), -(v + 3.0).to_degrees()], ",")
    }));
    assert_eq!(proposal.data.config.units["angle"], "deg");
    assert_eq!(proposal.data.config.scale["speed"], -1_f64.to_radians());
    assert_eq!(proposal.data.doubts.len(), 2, "{:?}", proposal.data.doubts);
}

#[test]
fn a_body_gets_its_quaternions_order_and_its_frames() {
    let header = HEADER.replace("qw,qx,qy,qz", "q1,q2,q3,q4");
    for scalar_last in [false, true] {
        let proposal = proposed(tumble_csv(&header, |_, t, mut state| {
            state[3..7].rotate_left(scalar_last.into());
            let own = attitude(t).inverse() * Vector3::from_row_slice(&state[7..10]);
            state[7..10].copy_from_slice(own.as_slice());
            state
        }));
        let [body] = &proposal.state[..] else { panic!("{:?}", proposal.state) };
        assert_eq!(
            body.config.orientation.as_ref().unwrap().w,
            if scalar_last { "q4" } else { "q1" }
        );
        assert_eq!(
            [body.config.velocity_frame, body.config.angular_velocity_frame],
            [Some(Frame::Body); 2]
        );
        assert_eq!((body.doubts.len(), proposal.data.doubts.len()), (0, 0));
    }
}

#[test]
fn a_tum_trajectory_needs_no_header() {
    let text = tumble_csv("", |_, _, mut state| {
        state[3..7].rotate_left(1);
        state[..7].into()
    });
    let body = &proposed(text.replace(',', " ")).state[0];
    assert_eq!(
        (&*body.config.position[0], &*body.config.orientation.as_ref().unwrap().w),
        ("tx", "qw")
    );
    assert_has(body.doubts.concat(), &["estimated"]);
}
