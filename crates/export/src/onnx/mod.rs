//! Translates a program into an ONNX graph, one node or a few for each instruction.

mod builder;
mod messages;
mod state;

use std::f32::consts::PI;

use cotangent::{Origin, Plant};
use cotangent_fuse::program::{Function, Instruction, Matrix, Operand, Program};
use prost::Message;
use serde_json::json;

use self::builder::{Builder, Name};
use self::messages::{BOOL, Entry, FLOAT, INT64, Model, OperatorSet};
use self::state::State;
use crate::exporter::Hidden;
use crate::{ExportError, Precision};

/// An old operator set, which most runtimes know, and the format version that came with it.
const OPSET: i64 = 13;
const IR_VERSION: i64 = 7;

pub(crate) fn write(
    plant: &Plant,
    hidden: Hidden,
    origin: &Origin,
    precision: Precision,
    program: &Program,
) -> Result<Vec<u8>, ExportError> {
    let Plant { system, period } = plant;
    let mut builder = Builder::default();
    let state = State::new(&mut builder, origin, precision, system.state_width());
    if system.port_width() > 0 {
        let ports = builder.input("ports", FLOAT, system.port_width());
        builder.define(ports, system.port_width());
    }
    for instruction in &program.instructions {
        let results = translate(&mut builder, program, instruction)?;
        builder.define(results, program.width(instruction));
    }
    let metadata = [
        ("state_names", json!(system.state_names().collect::<Vec<_>>())),
        ("port_names", json!(system.port_names().collect::<Vec<_>>())),
        ("hidden_width", json!(hidden.count)),
        ("takes_next_actuation", json!(hidden.takes_next_actuation)),
        ("period_s", json!(period)),
        ("system", json!(system)),
    ];
    let model = Model {
        ir_version: IR_VERSION,
        producer_name: "cotangent".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        doc_string: format!("The state {period} s later, with the ports held, in SI units."),
        graph: state.finish(builder, &program.results),
        opset_import: OperatorSet { domain: String::new(), version: OPSET },
        metadata_props: metadata
            .map(|(key, value)| Entry { key: key.into(), value: value.to_string() })
            .into(),
    };
    Ok(model.encode_to_vec())
}

/// The tensor of an instruction's results.
fn translate(
    builder: &mut Builder,
    program: &Program,
    instruction: &Instruction,
) -> Result<Name, ExportError> {
    let width = program.width(instruction);
    let constant = |builder: &mut Builder, Matrix { rows, columns, entries }: &Matrix| {
        builder.floats(&[*rows, *columns], entries)
    };
    Ok(match instruction {
        Instruction::Map { function, operands } => {
            let operand = |operand: &Operand| match operand {
                Operand::Constants(constants) => builder.floats(&[width], constants),
                // No two results have the same operands, so another operand has the full width.
                Operand::Values(values) if values.iter().all(|value| *value == values[0]) => {
                    builder.columns(&values[..1])
                }
                Operand::Values(values) => builder.columns(values),
            };
            let operands: Vec<_> = operands.iter().map(operand).collect();
            apply(builder, *function, &operands)?
        }
        Instruction::Sum { length, terms } => {
            let terms = builder.columns(terms);
            let (terms, axis) =
                (builder.reshape(terms, &[width, *length]), builder.integers(&[1], &[2]));
            builder.node_with("ReduceSum", &[terms, axis], ("keepdims", 0))
        }
        Instruction::Dense { matrix, inputs } => {
            let matrix = &program.matrices[*matrix];
            let (vectors, weights) = (builder.columns(inputs), constant(builder, matrix));
            if inputs.len() == matrix.rows {
                return Ok(builder.node("MatMul", &[vectors, weights]));
            }
            let stack = builder.reshape(vectors, &[inputs.len() / matrix.rows, matrix.rows]);
            let products = builder.node("MatMul", &[stack, weights]);
            builder.reshape(products, &[width])
        }
        Instruction::Lookup { matrix, indices } => {
            let matrix = &program.matrices[*matrix];
            let (indices, table) = (builder.columns(indices), constant(builder, matrix));
            // Clipping comes after the cast, which turns NaN into an arbitrary integer.
            let indices = builder.node_with("Cast", &[indices], ("to", INT64));
            let [first, last] = [0, matrix.rows - 1].map(|row| builder.integers(&[], &[row]));
            let indices = builder.node("Clip", &[indices, first, last]);
            let rows = builder.node("Gather", &[table, indices]);
            builder.reshape(rows, &[width])
        }
        other => return Err(ExportError::unsupported(other)),
    })
}

fn apply(builder: &mut Builder, function: Function, x: &[Name]) -> Result<Name, ExportError> {
    let operator = match function {
        Function::Neg => "Neg",
        Function::Abs => "Abs",
        Function::Sqrt => "Sqrt",
        Function::Tanh => "Tanh",
        Function::Exp => "Exp",
        Function::Sin => "Sin",
        Function::Cos => "Cos",
        Function::Floor => "Floor",
        Function::Round => "Round",
        Function::Log => "Log",
        Function::Erf => "Erf",
        Function::Add => "Add",
        Function::Sub => "Sub",
        Function::Mul => "Mul",
        Function::Div => "Div",
        Function::AtLeast => "Max",
        Function::AtMost => "Min",
        Function::Pow => "Pow",
        Function::Less | Function::Equal => {
            let truth = builder.node(if function == Function::Less { "Less" } else { "Equal" }, x);
            return Ok(builder.node_with("Cast", &[truth], ("to", FLOAT)));
        }
        Function::Select => {
            let truth = builder.node_with("Cast", &x[..1], ("to", BOOL));
            return Ok(builder.node("Where", &[truth, x[1], x[2]]));
        }
        Function::Spread => {
            let any_column = builder.columns(&[0]);
            let batch = builder.node("Shape", &[any_column]);
            return Ok(builder.node("Expand", &[x[0], batch]));
        }
        Function::Log1p => return Ok(log1p(builder, x[0])),
        Function::Atan2 => return Ok(atan2(builder, x[0], x[1])),
        other => return Err(ExportError::unsupported(&other)),
    };
    Ok(builder.node(operator, x))
}

/// `ln u + (x − (u − 1)) / max(u, 1)` with `u = 1 + x`: the second term restores what rounding `u`
/// lost.
fn log1p(builder: &mut Builder, x: Name) -> Name {
    let one = builder.floats(&[], &[1.0]);
    let u = builder.node("Add", &[x, one]);
    let kept = builder.node("Sub", &[u, one]);
    let (lost, size) = (builder.node("Sub", &[x, kept]), builder.node("Max", &[u, one]));
    let (log, correction) = (builder.node("Log", &[u]), builder.node("Div", &[lost, size]));
    builder.node("Add", &[log, correction])
}

/// `atan(y / |x|)`, mirrored where `x` is negative.
fn atan2(builder: &mut Builder, y: Name, x: Name) -> Name {
    let [zero, tiny, ahead, behind] =
        [0.0, f32::MIN_POSITIVE, PI, -PI].map(|value| builder.floats(&[], &[value]));
    let size = builder.node("Abs", &[x]);
    let size = builder.node("Max", &[size, tiny]);
    let slope = builder.node("Div", &[y, size]);
    let angle = builder.node("Atan", &[slope]);
    let [below, left] = [y, x].map(|value| builder.node("Less", &[value, zero]));
    let half_turn = builder.node("Where", &[below, behind, ahead]);
    let mirrored = builder.node("Sub", &[half_turn, angle]);
    builder.node("Where", &[left, mirrored, angle])
}
