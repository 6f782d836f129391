//! Prints every column of a log as a line of JSON, with the recorder's times if it has those.
//!
//! `cargo run --release --example dump_log -- LOG`

use std::error::Error;
use std::io::{BufWriter, Write};
use std::path::Path;

use cotangent_logs::{ReadOptions, Role, find_logs, open};

fn main() -> Result<(), Box<dyn Error>> {
    let pattern = std::env::args().nth(1).ok_or("usage: dump_log LOG")?;
    let sheet = open(&find_logs(&[pattern], Path::new(""))?[0], &ReadOptions::default())?;
    let roles = vec![Some(Role::Number); sheet.header.columns.len()];
    let (header, mut table) = sheet.load(&roles)?;
    let mut output = BufWriter::new(std::io::stdout());
    for (index, heading) in header.columns.iter().enumerate() {
        let (holder, place) = table.holder(&header, index);
        let line = serde_json::json!({
            "name": heading.name,
            "recorded_ns": holder.times.recorded,
            "values": holder.columns[place].values,
        });
        writeln!(output, "{line}")?;
    }
    Ok(output.flush()?)
}
