//! `plan.csv`.

use std::io;

use cotangent::Plant;
use cotangent_control::Plan;
use cotangent_dataset::csv_text;

/// The time of a knot, rounded to a picosecond so that 3 × 0.1 reads 0.3.
pub fn time(knot: usize, plant: &Plant) -> f64 {
    (knot as f64 * plant.period * 1e12).round() / 1e12
}

/// The names of the columns.
pub fn header(plant: &Plant) -> Vec<String> {
    let system = &plant.system;
    let gains = (system.actuation().iter())
        .flat_map(|input| system.state_names().map(move |state| format!("gain:{input}:{state}")));
    let names = ["t"].into_iter().chain(system.state_names()).chain(system.port_names());
    names.map(|name| csv_text(name).into_owned()).chain(gains).collect()
}

/// One row for each step, and a last one with the input and the gains that hold the goal.
pub fn csv(plan: &Plan, plant: &Plant) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut writer = csv::Writer::from_writer(&mut bytes);
    writer.write_record(header(plant))?;
    for knot in 0..=plan.steps() {
        let gains = plan.gain(knot).concat();
        writer.serialize(
            [&[time(knot, plant)], plan.whole_state(knot), plan.ports(knot), &gains].concat(),
        )?;
    }
    writer.flush()?;
    drop(writer);
    Ok(bytes)
}
