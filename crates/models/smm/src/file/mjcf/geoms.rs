//! A body's geoms: their shapes, and their mass where the body states none.

use std::f64::consts::PI;

use nalgebra::{Matrix3, Vector3};

use super::settings::{Settings, Styled, towards};
use crate::file::robot::{Frame, Geometry, Inertial, Shape};
use crate::mechanism::Moments;

/// MuJoCo's default, in kg/m³.
const DENSITY: f64 = 1000.0;

/// The shapes, and their moments together if it `weighs` them.
pub fn read(
    geoms: &[Styled],
    settings: &Settings,
    weighs: bool,
) -> Result<(Vec<Shape>, Moments), String> {
    let (mut shapes, mut moments) = (Vec::new(), Moments::default());
    for geom in geoms {
        let shape = shape(geom, settings)?;
        let (mass, density) = (geom.number("mass")?, geom.number("density")?.unwrap_or(DENSITY));
        if weighs && mass.unwrap_or(density) > 0.0 {
            let solid =
                shape.as_ref().and_then(|shape| Some((shape.origin, solid(&shape.geometry)?)));
            let cause = "has a shape whose mass is not worked out: give its body an <inertial>";
            let (origin, (volume, per_mass)) = solid.ok_or_else(|| geom.own.flaw(cause))?;
            let mass = mass.unwrap_or(density * volume);
            let inertia = Matrix3::from_diagonal(&per_mass) * mass;
            moments = moments.plus(Inertial { origin, mass, inertia }.moments());
        }
        shapes.extend(shape);
    }
    Ok((shapes, moments))
}

fn shape(geom: &Styled, settings: &Settings) -> Result<Option<Shape>, String> {
    let listed = geom.text("size")?.unwrap_or_default();
    let sizes: Result<Vec<f64>, _> = listed.split_whitespace().map(str::parse).collect();
    let mut sizes = sizes.map_err(|_| geom.own.flaw("has a size that is not a list of numbers"))?;
    sizes.resize(3, 0.0);
    let (mut origin, mut length) = (settings.frame(geom)?, None);
    if let Some(ends) = geom.numbers::<6>("fromto")? {
        let [from, to] = [&ends[..3], &ends[3..]].map(Vector3::from_row_slice);
        origin = Frame { position: (from + to) / 2.0, rotation: towards(from - to) };
        length = Some((to - from).norm());
    }
    let (radius, along) = (sizes[0], length.unwrap_or(2.0 * sizes[1]));
    let geometry = match geom.text("type")?.as_deref().unwrap_or("sphere") {
        "sphere" if radius > 0.0 => Geometry::Sphere { radius },
        "capsule" if radius * along > 0.0 => Geometry::Capsule { radius, length: along },
        "cylinder" if radius * along > 0.0 => Geometry::Cylinder { radius, length: along },
        "box" if length.is_none() && sizes.iter().all(|&half| half > 0.0) => {
            Geometry::Box { sides: [0, 1, 2].map(|axis| 2.0 * sizes[axis]) }
        }
        "mesh" => match geom.text("mesh")?.and_then(|name| settings.meshes.get(&name).cloned()) {
            Some((file, scale)) => Geometry::Mesh { file, scale },
            None => return Ok(None),
        },
        _ => return Ok(None),
    };
    let collides = [geom.number("contype")?, geom.number("conaffinity")?] != [Some(0.0); 2];
    Ok(Some(Shape { origin, geometry, collides }))
}

/// The volume, and the principal inertias for a unit of mass.
fn solid(geometry: &Geometry) -> Option<(f64, Vector3<f64>)> {
    let ball = |radius: f64| 4.0 / 3.0 * PI * radius.powi(3);
    let rod = |radius: f64, length: f64| {
        let across = radius * radius / 4.0 + length * length / 12.0;
        (PI * radius * radius * length, Vector3::new(across, across, radius * radius / 2.0))
    };
    Some(match *geometry {
        Geometry::Sphere { radius } => (ball(radius), Vector3::repeat(0.4 * radius * radius)),
        Geometry::Cylinder { radius, length } => rod(radius, length),
        Geometry::Capsule { radius, length } => {
            let ((middle, of_middle), ends) = (rod(radius, length), ball(radius));
            let apart = length * (2.0 * length + 3.0 * radius) / 8.0;
            let of_ends = Vector3::new(apart, apart, 0.0).add_scalar(0.4 * radius * radius);
            (middle + ends, (of_middle * middle + of_ends * ends) / (middle + ends))
        }
        Geometry::Box { sides } => {
            let squares = Vector3::from(sides).map(|side| side * side / 12.0);
            (sides.iter().product(), (-squares).add_scalar(squares.sum()))
        }
        Geometry::Mesh { .. } => return None,
    })
}
