//! Fills the templates `controller.h` and `controller.c`.

use cotangent::Plant;
use cotangent::state::BlockKind;
use cotangent_control::Tables;

use super::{CCode, fill, float, list, names};

const HEADER: &str = include_str!("controller.h");
const SOURCE: &str = include_str!("controller.c");

/// `model` is the step of `plant`, which has its hidden entries, under the name `controller_model`.
pub(crate) fn write(tables: &Tables, plant: &Plant, model: &CCode, needs_double: bool) -> CCode {
    let (system, actuators) = (&plant.system, tables.bounds.len());
    let state_names: Vec<_> = system.state_names().collect();
    let frames = system.blocks().filter_map(|placed| match placed.block.kind {
        BlockKind::Body(body) => Some([body.velocity_frame, body.angular_velocity_frame]),
        _ => None,
    });
    let frames = (1..).zip(frames).map(|(number, frames)| {
        let [linear, angular] = frames.map(|frame| format!("{frame:?}").to_lowercase());
        format!("\n * Body {number} has its velocity in {linear} axes, and its angular velocity in {angular} axes.")
    });
    let mut fields = vec![
        ("frames", frames.collect()),
        ("period", format!("{:?}", plant.period)),
        ("steps", tables.steps.to_string()),
        ("memory", (1 + state_names.len() + 2 * actuators).to_string()),
        ("measured_width", tables.measured.len().to_string()),
        ("actuators", actuators.to_string()),
        ("measured_names", names(tables.measured.iter().map(|&entry| state_names[entry]))),
        ("actuation_names", names(system.actuation().iter().map(String::as_str))),
        ("needs_double", u8::from(needs_double).to_string()),
    ];
    let header = fill(HEADER, &fields);

    let [seen, tracked] = tables.tangents.map(|tangent| tangent.pieces());
    let pieces = seen
        .iter()
        .zip(tracked)
        .flat_map(|(&(kind, entry, place), other)| [kind as usize, other.0 as usize, entry, place]);
    let whole = |values: &[usize]| list(values.iter().map(usize::to_string));
    let doubles = |values: &[f64]| list(values.iter().map(|value| format!("{value:?}")));
    let floats = |values: &[f64]| list(values.iter().map(|&value| float(value as f32)));
    fields.extend([
        ("header", header.clone()),
        ("model", model.source.clone()),
        ("errors", (tables.feedback.len() / (tables.steps + 1) / actuators).to_string()),
        ("place_count", tables.places.len().to_string()),
        ("piece_count", seen.len().to_string()),
        ("pieces", whole(&pieces.collect::<Vec<_>>())),
        ("measured_entries", whole(tables.measured)),
        ("places", whole(tables.places)),
        ("bounds", doubles(tables.bounds.as_flattened())),
        ("largest", doubles(tables.largest_disturbances)),
        ("states", doubles(&tables.states)),
        ("ports", doubles(&tables.ports)),
        ("feedback", floats(&tables.feedback)),
        ("corrections", floats(&tables.corrections)),
    ]);
    CCode { name: "controller".into(), header, source: fill(SOURCE, &fields) }
}
