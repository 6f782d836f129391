//! Fills the templates `header.h` and `source.c`.

mod assemble;
pub(crate) mod controller;

use std::f64::consts::TAU;

use cotangent::{Origin, Plant, Shift};
use cotangent_fuse::program::{Function, Programs};

use self::assemble::{Assembled, Assembler, FIRST_MAP};
use crate::ExportError;
use crate::exporter::{Hidden, Inverse};

const HEADER: &str = include_str!("header.h");
const SOURCE: &str = include_str!("source.c");
const INVERSE: [&str; 2] = [include_str!("inverse.h"), include_str!("inverse.c")];

/// The dense product reads up to this many constants past a matrix.
const OVERREAD: usize = 7;

/// What the header says of the two sets of functions.
const USE_DOUBLE: &str = "\
USE THE FUNCTIONS ON DOUBLES. This model was trained so far from zero that a float cannot
 * hold the motion of one step. There, the functions on floats move in jumps or stand still.";
const USE_EITHER: &str = "\
The functions on floats are precise enough near zero. Use those on doubles if a position can be
 * far from zero, as at map coordinates, or if a joint can make many turns.";

const LINE_WIDTH: usize = 100;

/// A model in C99.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CCode {
    /// The identifier with which the functions' names start.
    pub name: String,
    /// The declarations, for C or C++.
    pub header: String,
    /// The definitions. They repeat the header, so that neither file depends on the other's name.
    pub source: String,
}

impl CCode {
    /// How both files start.
    pub const MARK: &str = "/* Written by cotangent export";
    /// How those of a controller do.
    pub const CONTROLLER_MARK: &str = "/* Written by cotangent plan";
}

pub(crate) fn write(
    name: &str,
    plant: &Plant,
    hidden: Hidden,
    origin: &Origin,
    needs_double: bool,
    programs: &Programs,
    inverse: Option<&Inverse>,
) -> Result<CCode, ExportError> {
    let (name, system, mut assembler) = (identifier(name), &plant.system, Assembler::default());
    let step = assembler.assemble(&programs.step)?;
    let jacobian = assembler.assemble(&programs.pullback)?;
    let mut fields = vec![
        ("NAME", name.to_uppercase()),
        ("name", name.clone()),
        ("states", system.state_width().to_string()),
        ("hidden", hidden.count.to_string()),
        ("leads", u8::from(hidden.takes_next_actuation).to_string()),
        ("ports", system.port_width().to_string()),
        ("period", format!("{:?}", plant.period)),
        ("state_names", names(system.state_names())),
        ("port_names", names(system.port_names())),
        ("advice", if needs_double { USE_DOUBLE } else { USE_EITHER }.into()),
        ("needs_double", u8::from(needs_double).to_string()),
        ("step_slots", step.slots.to_string()),
        ("jacobian_slots", jacobian.slots.to_string()),
    ];
    let (mut added, mut further) = ([String::new(), String::new()], Vec::new());
    if let Some(Inverse { program, rates, lead }) = inverse {
        let Assembled { passes: [code, _], results, slots } = assembler.assemble(program)?;
        let own = [
            ("rates", rates.to_string()),
            ("motors", results.len().to_string()),
            ("inverse_lead", format!("{lead:?}")),
            ("inverse_slots", slots.to_string()),
            ("inverse_code", list(code.iter().map(usize::to_string))),
            ("inverse_results", list(results.iter().map(usize::to_string))),
        ];
        added = INVERSE.map(|template| fill(template, &[&fields[..], &own].concat()));
        further = [code, results].concat();
    }
    let [declared, defined] = added;
    fields.extend([("inverse_declared", declared), ("inverse_defined", defined)]);
    let header = fill(HEADER, &fields);

    let tables = [
        ("step_code", &step.passes[0]),
        ("step_results", &step.results),
        ("forward_code", &jacobian.passes[0]),
        ("backward_code", &jacobian.passes[1]),
        ("backward_results", &jacobian.results),
    ];
    let is_short = tables
        .iter()
        .flat_map(|table| table.1)
        .chain(&further)
        .all(|&word| word <= u16::MAX.into());
    let mut cases = String::new();
    for (number, &(function, operands)) in (FIRST_MAP..).zip(&assembler.functions) {
        let expression = expression(function)?;
        cases += &format!("        case {number}: MAP({operands}, {expression}) break;\n");
    }
    fields.extend(tables.map(|(key, words)| (key, list(words.iter().map(usize::to_string)))));
    let width = system.state_width();
    let datum = origin.datum(width).into_iter().map(|datum| float(datum as f32));
    fields.extend([
        ("datum", list(datum)),
        ("origin", (0..width).map(|entry| origin_statement(entry, origin.shift(entry))).collect()),
        ("header", header.clone()),
        ("word", if is_short { "uint_least16_t" } else { "uint_least32_t" }.into()),
        ("constants", list(assembler.constants.into_iter().chain([0.0; OVERREAD]).map(float))),
        ("cases", cases),
    ]);
    Ok(CCode { name, header, source: fill(SOURCE, &fields) })
}

/// The line that sets one entry of `origin` from `state`.
fn origin_statement(entry: usize, shift: Shift) -> String {
    let value = match shift {
        Shift::Datum(datum) => format!("{datum:?}"),
        Shift::Turns => format!("round(state[{entry}] / {TAU:?}) * {TAU:?}"),
        Shift::Follows(anchor) => format!("state[{anchor}]"),
    };
    format!("    origin[{entry}] = {value};\n")
}

fn expression(function: Function) -> Result<&'static str, ExportError> {
    Ok(match function {
        Function::Spread => "X(0)",
        Function::Neg => "-X(0)",
        Function::Abs => "fabsf(X(0))",
        Function::Sqrt => "sqrtf(X(0))",
        Function::Tanh => "tanhf(X(0))",
        Function::Exp => "expf(X(0))",
        Function::Sin => "sinf(X(0))",
        Function::Cos => "cosf(X(0))",
        Function::Floor => "floorf(X(0))",
        Function::Round => "rintf(X(0))",
        Function::Log => "logf(X(0))",
        Function::Log1p => "log1pf(X(0))",
        Function::Erf => "erff(X(0))",
        Function::Add => "X(0) + X(1)",
        Function::Sub => "X(0) - X(1)",
        Function::Mul => "X(0) * X(1)",
        Function::Div => "X(0) / X(1)",
        Function::Less => "X(0) < X(1) ? 1.0f : 0.0f",
        Function::Equal => "X(0) == X(1) ? 1.0f : 0.0f",
        Function::AtLeast => "X(0) < X(1) ? X(1) : X(0)",
        Function::AtMost => "X(1) < X(0) ? X(1) : X(0)",
        Function::Atan2 => "atan2f(X(0), X(1))",
        Function::Pow => "powf(X(0), X(1))",
        Function::Select => "X(0) != 0.0f ? X(1) : X(2)",
        other => return Err(ExportError::unsupported(&other)),
    })
}

/// Replaces each `$key`, in one pass, so that no value is taken for a key.
fn fill(template: &str, fields: &[(&str, String)]) -> String {
    let mut pieces = template.split('$');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let field = fields.iter().find(|(key, _)| piece.starts_with(key));
        let (key, value) = field.expect("every key of the template has a value");
        text.extend([value, &piece[key.len()..]]);
    }
    text
}

/// ASCII letters, digits and underscores, starting with a letter.
fn identifier(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    match plain.trim_start_matches('_') {
        _ if plain.starts_with(|c: char| c.is_ascii_alphabetic()) => plain,
        "" => "model".into(),
        rest => format!("model_{rest}"),
    }
}

/// An initialiser of string literals. Every byte that could mean anything to a compiler, such as
/// the `?` of a trigraph, is written in octal.
fn names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b" _-+.,:()[]".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    let literal = |name: &str| format!("\"{}\", ", name.bytes().map(escape).collect::<String>());
    format!("{{{}0}}", names.map(literal).collect::<String>())
}

/// A literal with the fewest digits that give the same `f32`.
fn float(value: f32) -> String {
    match value {
        f32::INFINITY => "INFINITY".into(),
        f32::NEG_INFINITY => "-INFINITY".into(),
        _ if value.is_nan() => "NAN".into(),
        _ => format!("{value:?}f"),
    }
}

/// The items of an initialiser, in indented lines.
fn list(items: impl Iterator<Item = String>) -> String {
    let (mut text, mut room) = (String::new(), 0);
    for item in items {
        if room < item.len() + 2 {
            text += "\n   ";
            room = LINE_WIDTH - 3;
        }
        room -= item.len() + 2;
        text.extend([" ", &item, ","]);
    }
    text + "\n"
}
