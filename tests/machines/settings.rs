//! Parts that a config gives, and its mistakes.

use super::rod::{PLAIN, Rod, assert_found, error, fitted, keys};

const GIVEN: &str = "--set model.kind=smm --set model.search=false";

#[test]
fn a_part_is_fixed_or_fitted_or_left_out_as_the_config_says() {
    let folder = Rod { delay: 0.05, ..PLAIN }.logs();
    for fixed in ["model.actuator.delay=0.05", "data.delay=0.05"] {
        assert_found(
            &fitted(&folder, &format!("{GIVEN} --set {fixed}")),
            "actuator.delay",
            0.05,
            1e-6,
        );
        assert!(error(&folder) < 0.005, "{fixed}: {}", error(&folder));
    }
    for open in ["model.actuator.delay=fit", "model.actuator.delay.start=0.04"] {
        assert_found(
            &fitted(&folder, &format!("{GIVEN} --set {open}")),
            "actuator.delay",
            0.05,
            0.02,
        );
    }
    assert!(fitted(&folder, GIVEN).is_null() && error(&folder) > 0.02);
    let without = fitted(&folder, "--set model.kind=smm --set model.actuator.delay=absent");
    assert!(!keys(&without).contains(&"actuator.delay"), "{without}");
}

#[test]
fn learned_hidden_entries_stand_in_for_a_lag() {
    let folder = Rod { lag: 0.15, ..PLAIN }.logs();
    let [plain, with] = [0, 1].map(|count| {
        fitted(&folder, &format!("{GIVEN} --set model.hidden={count}"));
        error(&folder)
    });
    assert!(with < 0.3 * plain, "{with} against {plain}");
}

#[test]
fn a_bad_part_is_named() {
    let folder = PLAIN.logs();
    folder.ok("init train.csv -o c.toml");
    for (setting, words) in [
        ("actuator.delay=-1", &["actuator.delay"][..]),
        ("actuator.delay=1e9", &["actuator.delay"]),
        ("actuator.delay=soon", &["actuator.delay", "SI units"]),
        ("actuator.lag=[0.1,0.2]", &["actuator.lag"]),
        ("actuator.saturation=nan", &["actuator.saturation"]),
        ("actuator.dalay=0.1", &["dalay"]),
        ("actuator.kp=3", &["actuator.kp", "actuator.servo"]),
        ("sensor.gain=0", &["sensor.gain"]),
        ("depends.mass.payload=1", &["payload", "ports.conditions"]),
        ("hidden=100000", &["hidden"]),
    ] {
        folder.refuses(&format!("fit c.toml -o model --set model.{setting}"), words);
    }
}
