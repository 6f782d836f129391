//! A model's input map, actuator and servo as MuJoCo's actuators.

use cotangent_core::machine::{Followed, Servo};
use cotangent_core::ops::{in_f64, values};

use super::{Identified, Markup, listed, quoted};
use crate::analytic::host;

impl Identified<'_> {
    /// Writes an actuator for each actuation column, under that column's name. Returns what it cannot.
    pub(super) fn drives(&self, file: &mut Markup) -> Option<String> {
        let (setup, names) = (&self.model.setup, self.model.setup.joint_names());
        let (system, motors) = (&setup.plant.system, setup.plant.system.actuation());
        let Some(map) = in_f64(&self.model.analytic).physical(&host(&[0.0])).input.map(values)
        else {
            return (!motors.is_empty()).then(|| "the learned input map".into());
        };
        let followed = Followed::all(self.actuator, system).unwrap_or_default();
        let joints = Followed::candidates(Servo::Position, system);
        let (mut tendons, mut actuators, mut lost) = (Vec::new(), Vec::new(), None);
        for (motor, name) in motors.iter().enumerate() {
            let gains = map.iter().skip(motor).step_by(system.port_width()).copied().enumerate();
            let gains: Vec<_> = gains.filter(|&(_, gain)| gain != 0.0).collect();
            let own = followed
                .get(motor)
                .and_then(|one| joints.iter().position(|joint| joint.velocity == one.velocity));
            let (transmission, gain) = match (&gains[..], own) {
                (&[(joint, gain)], _) if own.is_none_or(|own| own == joint) => {
                    (format!("joint={}", quoted(&names[joint])), gain)
                }
                ([_, ..], None) => {
                    tendons.push((name, gains));
                    (format!("tendon={}", quoted(name)), 1.0)
                }
                ([], _) => continue,
                _ => {
                    lost = Some("a servo that drives other joints than its own".into());
                    continue;
                }
            };
            actuators.push(format!(
                "name={} {transmission} {}",
                quoted(name),
                self.law(motor, gain, own)
            ));
        }
        file.open("tendon", "");
        for (name, gains) in tendons {
            file.open("fixed", &format!("name={}", quoted(name)));
            for (joint, gain) in gains {
                file.leaf(
                    "joint",
                    format!("joint={} coef=\"{}\"", quoted(&names[joint]), listed([&gain])),
                );
            }
            file.close();
        }
        file.close();
        file.open("actuator", "");
        actuators.into_iter().for_each(|actuator| file.leaf("general", actuator));
        file.close();
        lost
    }

    /// The attributes that make the force `gain × command + bias + stiffness × qpos + damping × qvel`.
    /// `scale` is the input map's entry, and `followed` the joint of a servo.
    fn law(&self, motor: usize, scale: f64, followed: Option<usize>) -> String {
        let value = |key: &str| self.value(&format!("actuator.{key}"), motor);
        let (gain, bias) =
            (scale * value("gain").unwrap_or(1.0), scale * value("bias").unwrap_or(0.0));
        let (kp, braking) =
            (value("kp").unwrap_or(1.0), value("kd").unwrap_or(0.0) + value("emf").unwrap_or(0.0));
        let sensed =
            followed.map_or(0.0, |joint| gain * self.value("sensor.gain", joint).unwrap_or(1.0));
        let [stiffness, damping] = match self.actuator.servo {
            Servo::Velocity => [0.0, kp + braking],
            _ => [kp, braking],
        };
        let biases = listed(&[bias, -sensed * stiffness, -sensed * damping]);
        let mut all = format!(
            "gainprm=\"{}\" biastype=\"affine\" biasprm=\"{biases}\"",
            listed([&(gain * kp)])
        );
        if let Some(limit) = value("saturation").map(|limit| (limit * gain).abs()) {
            all += &format!(" forcerange=\"{}\"", listed(&[bias - limit, bias + limit]));
        }
        if let Some(lag) = value("lag").filter(|lag| *lag > 0.0) {
            all += &format!(" dyntype=\"filterexact\" dynprm=\"{}\"", listed([&lag]));
        }
        all
    }
}
