//! A planar chain, declared in the config.

use cotangent_core::ModelError;
use nalgebra::{Matrix3, Vector3};

use super::{Link, Mechanism, Moments, Site};
use crate::joints::Joints;
use crate::{ChainConfig, Zero};

/// The end of the last link, where contact forces act.
const TIP: &str = "tip";

/// The chain swings in the x–z plane, and its cart runs along x.
pub fn build_chain(
    chain: &ChainConfig,
    joints: &Joints,
    has_tip: bool,
) -> Result<Mechanism, ModelError> {
    let (angles, carts): (Vec<_>, Vec<_>) = (0..joints.count()).partition(|&j| joints.revolute[j]);
    let cause = format!("has at most one cart, and the state has {} prismatic joints", carts.len());
    ModelError::check(carts.len() <= 1, "chain", cause)?;
    let lengths = listed("chain.lengths", Some(&chain.lengths), vec![0.0; angles.len()], 1e-9)?;
    let masses = listed("chain.masses", chain.masses.as_ref(), vec![1.0; joints.count()], 1e-12)?;
    let halves = lengths.iter().map(|length| length / 2.0).collect();
    let centres = listed("chain.centres", chain.centres.as_ref(), halves, -1e9)?;
    let rods = lengths.iter().zip(&masses[carts.len()..]).map(|(l, m)| m * l * l / 12.0).collect();
    let inertias = listed("chain.inertias", chain.inertias.as_ref(), rods, 0.0)?;

    let up = if chain.zero == Zero::Up { 1.0 } else { -1.0 };
    let link = |(index, &coordinate): (usize, &usize)| {
        let rod = index.checked_sub(carts.len());
        let centre = Vector3::z() * up * rod.map_or(0.0, |rod| centres[rod]);
        let inertia = Matrix3::identity() * rod.map_or(0.0, |rod| inertias[rod]);
        let below = rod.and_then(|rod| rod.checked_sub(1));
        Link {
            name: rod.map_or("cart".into(), |rod| format!("link{}", rod + 1)),
            joint: joints.names[coordinate].clone(),
            parent: index.checked_sub(1),
            coordinate,
            mimic: None,
            revolute: rod.is_some(),
            axis: if rod.is_some() { [0.0, up, 0.0] } else { [1.0, 0.0, 0.0] },
            origin: [0.0, 0.0, below.map_or(0.0, |below| up * lengths[below])],
            axes: Matrix3::identity().into(),
            inertia: Moments::about_centre(masses[index], inertia).moved(centre).parameters(),
            damping: 0.0,
            friction: 0.0,
            rotor: None,
        }
    };
    let mut mechanism = Mechanism::of(carts.iter().chain(&angles).enumerate().map(link).collect());
    if has_tip {
        mechanism.sites.push(Site {
            name: TIP.into(),
            link: joints.count() - 1,
            position: [0.0, 0.0, lengths.last().map_or(0.0, |length| up * length)],
            axes: Matrix3::identity().into(),
            radius: 0.0,
        });
    }
    Ok(mechanism)
}

/// The given list, which must be as long as the default and have no value under `least`.
fn listed(
    key: &'static str,
    given: Option<&Vec<f64>>,
    default: Vec<f64>,
    least: f64,
) -> Result<Vec<f64>, ModelError> {
    let Some(given) = given else { return Ok(default) };
    let cause = format!("has {} values, and this state needs {}", given.len(), default.len());
    ModelError::check(given.len() == default.len(), key, cause)?;
    match given.iter().find(|value| !(least..1e9).contains(*value)) {
        Some(value) => Err(ModelError { key, cause: format!("{value} is out of range") }),
        None => Ok(given.clone()),
    }
}
