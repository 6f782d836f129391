use std::f64::consts::{PI, TAU};

use cotangent::Plant;
use cotangent::state::{Block, BlockKind, System};
use cotangent_control::{ControlError, ControlModel, Cost, Plan, PlanConfig, plan};
use nalgebra::Vector3;

use crate::systems::{Cartpole, Truth, hover, slide, slider};

/// Plans, checks the plan against its model and bounds, and follows it on the simulator from a
/// start that is a little off.
fn follow(truth: &Truth, model: &mut ControlModel, start: &[f64], goal: &[f64]) -> Plan {
    let (name, config) = (truth.simulator.name(), truth.plan_config());
    let plan = plan(model, start, goal, &config).unwrap();
    assert_eq!(plan.steps(), (3.0 / truth.plant.period).round() as usize);
    assert!(plan.holds_goal() && model.tangent().distance(plan.state(plan.steps()), goal) < 1e-3);
    for knot in 0..plan.steps() {
        let next = model.rollout(plan.state(knot), plan.ports(knot)).unwrap();
        assert!(model.tangent().distance(&next, plan.state(knot + 1)) < 1e-4);
        let mut inputs = plan.ports(knot).iter().zip(&config.bounds);
        assert!(inputs.all(|(input, [low, high])| (low..=high).contains(&input)));
    }
    let mut off = start.to_vec();
    off[0] += 0.02;
    let end = truth.run(&off, 6.0, |knot, state| plan.actuation(knot, state));
    let distance = model.tangent().distance(&end, goal);
    assert!(distance < 2e-3, "{name} ends {distance:e} from its goal");
    plan
}

#[test]
fn a_fused_cartpole_swings_up_and_needs_its_feedback() {
    let truth = Truth::of("cartpole");
    let mut model = ControlModel::new(&Cartpole::new(&truth.plant)).unwrap();
    let plan = follow(&truth, &mut model, &[0.0, 0.0, PI, 0.0], &[0.0; 4]);
    let blind = truth.run(&[0.0, 0.0, PI + 0.02, 0.0], 6.0, |knot, _| plan.ports(knot).into());
    assert!(model.tangent().distance(&blind, &[0.0; 4]) > 0.5);
}

#[test]
fn the_acrobot_and_the_furuta_pendulum_swing_up() {
    for (name, goal) in [("acrobot", [PI, 0.0, 0.0, 0.0]), ("furuta", [0.0, PI, 0.0, 0.0])] {
        let truth = Truth::of(name);
        follow(&truth, &mut truth.model(), &[0.0; 4], &goal);
    }
}

#[test]
fn a_pendulum_swings_up_either_way_and_holds_a_tilt() {
    let truth = Truth::of("pendulum");
    for goal in [PI, -PI, 1.0] {
        let plan = follow(&truth, &mut truth.model(), &[0.0; 2], &[goal, 0.0]);
        let last = plan.steps();
        assert!((plan.state(last)[0] - goal).abs() < 1e-3);
        assert!((plan.ports(last)[0] - 9.81 * goal.sin()).abs() < 1e-6);
        let [a, b] = [0.0, TAU].map(|turn| plan.actuation(last, &[goal + 0.1 + turn, 0.0])[0]);
        assert!((a - b).abs() < 1e-9);
    }
}

/// Plans for a wheel that a unit torque can turn by 4 rad from rest to rest.
fn turn_wheel(angle: f64, torque: f64) -> Result<Plan, ControlError> {
    let wheel = Block::new(BlockKind::Revolute, &["angle"], &["rate"]);
    let plant = Plant { system: System::new(vec![wheel], &["u"], &["f"]).unwrap(), period: 0.1 };
    let mut config = slider_config(torque);
    (config.duration, config.guesses) = (4.0, 2);
    plan(&mut ControlModel::from_fn(&plant, slide).unwrap(), &[0.0; 2], &[angle, 0.0], &config)
}

#[test]
#[allow(clippy::approx_constant, reason = "users round a turn")]
fn whole_turns_are_made_or_the_goal_is_unreachable() {
    for angle in [6.283, TAU, -12.57, 0.5 + 10.0 * TAU] {
        let plan = turn_wheel(angle, 30.0).unwrap();
        let last = plan.steps();
        assert!((plan.state(last)[0] - angle).abs() < 1e-3 && plan.goal() == [angle, 0.0]);
        assert!(plan.multi_turn_joints() == [0] && plan.reversed_joints().is_empty());

        // A wheel that has slipped by a turn is that far off, and the feedback makes up for it.
        let slipped = vec![angle - TAU, 0.0];
        assert!((plan.distance(&slipped) - TAU).abs() < 1e-9);
        let end = (0..300).fold(slipped, |x, _| slide(&x, &[plan.actuation(last, &x)[0], 0.0]));
        assert!((end[0] - angle).abs() < 1e-3, "{end:?}");

        let Err(ControlError::Unreachable { distance, closest, .. }) = turn_wheel(angle, 1.0)
        else {
            panic!("{angle} rad is out of reach");
        };
        assert!((distance - (closest[0] - angle).hypot(closest[1])).abs() < 1e-9);
    }
}

#[test]
fn a_pose_is_reached_the_other_way_round_only_if_it_must_be() {
    let direct = turn_wheel(4.5, 2.0).unwrap();
    assert!(direct.goal() == [4.5, 0.0] && direct.reversed_joints().is_empty());
    let reversed = turn_wheel(4.5, 1.0).unwrap();
    assert!(reversed.goal() == [4.5 - TAU, 0.0] && reversed.reversed_joints() == [0]);
    assert!((reversed.state(reversed.steps())[0] - reversed.goal()[0]).abs() < 1e-3);
    assert!(reversed.multi_turn_joints().is_empty() && reversed.distance(&[4.5, 0.0]) < 1e-9);
}

#[test]
fn a_quadrotor_flies_to_a_pose_and_its_gains_apply_to_the_plain_state() {
    let truth = Truth::of("quadrotor");
    let mut goal = hover([1.0, -0.5, 0.5], 2.0);
    goal[3..7].iter_mut().for_each(|part| *part = -*part);
    let plan = follow(&truth, &mut truth.model(), &hover([0.0; 3], 0.0), &goal);
    let end = plan.state(plan.steps());
    assert!(plan.goal().iter().zip(end).all(|(goal, end)| (goal - end).abs() < 1e-3));
    assert!(plan.ports(plan.steps()).iter().all(|thrust| (thrust - 9.81 / 4.0).abs() < 1e-6));

    let near = truth.simulator.flow(plan.state(30), &[3.0, 2.0, 1.0, 2.0], 1e-5).unwrap();
    for (rotor, row) in plan.gain(30).iter().enumerate() {
        let terms = row.iter().zip(&near).zip(plan.state(30));
        let linear: f64 = terms.map(|((gain, x), planned)| gain * (x - planned)).sum();
        let exact = plan.actuation(30, &near)[rotor] - plan.ports(30)[rotor];
        assert!((linear - exact).abs() < 1e-3 * exact.abs(), "{linear} against {exact}");
    }
}

#[test]
fn a_link_on_a_sphere_is_pushed_upright() {
    let link = Block::new(BlockKind::Sphere, &["x", "y", "z"], &["vx", "vy", "vz"]);
    let system = System::new(vec![link], &["fx", "fy"], &[]).unwrap();
    let step = |state: &[f64], force: &[f64]| {
        let [q, v] = [&state[..3], &state[3..]].map(Vector3::from_row_slice);
        let v = v + Vector3::new(force[0], force[1], -1.0) * 0.1;
        let next = (q + (v - q * q.dot(&v)) * 0.1).normalize();
        next.iter().chain(&(v - next * next.dot(&v))).copied().collect::<Vec<_>>()
    };
    let mut model = ControlModel::from_fn(&Plant { system, period: 0.1 }, step).unwrap();
    let config =
        PlanConfig::new(Cost { state: vec![1.0; 6], input: vec![1.0; 2] }, vec![[-5.0, 5.0]; 2]);
    let goal = [0.0, 0.0, 1.0, 0.0, 0.0, 0.0];
    let plan = plan(&mut model, &[0.6, 0.0, -0.8, 0.0, 0.3, 0.0], &goal, &config).unwrap();
    let off = vec![0.6, 0.0, -0.8, 0.0, 0.35, 0.0];
    let end = (0..100).fold(off, |state, knot| step(&state, &plan.actuation(knot, &state)));
    assert!(plan.holds_goal() && model.tangent().distance(&end, &goal) < 1e-3, "{end:?}");
}

fn slider_config(limit: f64) -> PlanConfig {
    let cost = Cost { state: vec![1.0; 2], input: vec![1.0] };
    let mut config = PlanConfig::new(cost, vec![[-limit, limit]]);
    (config.contact, config.duration) = (vec![0.0], 2.0);
    config
}

#[test]
fn reach_ends_where_bang_bang_control_does() {
    // A unit force takes a unit mass 1 m from rest to rest in 2 s, and no further.
    let reach = |x| plan(&mut slider(), &[0.0; 2], &[x, 0.0], &slider_config(1.0));
    assert_eq!(reach(0.98).unwrap().ports(0), [1.0, 0.0]);
    let error = reach(1.05).unwrap_err();
    assert!(error.to_string().contains("unreachable in 2 s"), "{error}");
    assert!(matches!(error, ControlError::Unreachable { distance: 0.01..0.06, .. }), "{error}");
}

#[test]
fn a_moving_goal_is_reached_and_not_held() {
    let plan = plan(&mut slider(), &[0.0; 2], &[1.0, 1.0], &slider_config(5.0)).unwrap();
    assert!((plan.state(20)[1] - 1.0).abs() < 1e-3 && !plan.holds_goal());
}

#[test]
fn bad_arguments_are_named() {
    let error = |start: &[f64], change: fn(&mut PlanConfig)| {
        let mut config = slider_config(1.0);
        change(&mut config);
        plan(&mut slider(), start, &[0.0; 2], &config).unwrap_err().to_string()
    };
    assert_eq!(error(&[0.0], |_| {}), "the start needs a value for each of (x, v), and has 1");
    assert!(error(&[0.0, f64::NAN], |_| {}).contains("NaN for v"));
    assert!(
        error(&[0.0; 2], |config| config.bounds[0] = [1.0, -1.0]).contains("of u are 1.0:-1.0")
    );
    assert!(error(&[0.0; 2], |config| config.duration = 0.01).contains("steps of 0.1 s"));
    assert!(error(&[0.0; 2], |config| config.contact.clear()).contains("each of (f), and has 0"));
    assert!(error(&[0.0; 2], |config| config.tracking.input[0] = 0.0).contains("positive"));
    let truth = Truth::of("quadrotor");
    let error = plan(&mut truth.model(), &[0.0; 13], &hover([0.0; 3], 0.0), &truth.plan_config());
    assert!(error.unwrap_err().to_string().contains("length 1 from qw on"));
}

#[test]
fn a_motion_gives_way_to_the_edge_of_the_training_data() {
    let mut config = slider_config(10.0);
    (config.cost.state[0], config.duration) = (100.0, 3.0);
    // The data is at 2 where the speed is 0.5.
    let distances =
        |states: &[f64], _: &[f64]| states.chunks(2).map(|x| 4.0 * x[1].abs()).collect();
    let [free, held] = [None, Some(&distances as &cotangent_control::Distances)].map(|distances| {
        let (mut model, ends) = (slider(), [[0.0, 0.0], [1.0, 0.0]]);
        let found =
            cotangent_control::plan_near_data(&mut model, &ends[0], &ends[1], &config, distances);
        let found = found.unwrap();
        assert!(found.distance(found.state(found.steps())) < 1e-3);
        (0..found.steps()).map(|knot| found.state(knot)[1]).fold(0.0, f64::max)
    });
    assert!(free > 1.0 && held < 0.6, "{free}, {held}");
}
