//! Lowers burn's tensor operations to scalar nodes.

mod activation;
mod arithmetic;
mod array;
mod layout;
mod norm;
mod product;

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;

use burn::backend::ir::{
    BoolOperationIr, IntOperationIr, ModuleOperationIr, OperationIr, ScalarIr, TensorId, TensorIr,
};
use burn::tensor::CapturedGraph;

use self::array::Array;
use crate::FuseError;
use crate::graph::{Graph, Id};
use crate::op::Op;

/// The most scalar nodes in a step. A graph this large gains nothing from fusing.
const MAX_NODES: usize = 8_000_000;

type Lowered = Result<Array, FuseError>;

struct Lowering<'a> {
    graph: &'a mut Graph,
    arrays: HashMap<TensorId, Array>,
    /// The shape of the result of the operation in hand.
    shape: Vec<usize>,
}

/// The elements of the capture's one output, given those of its one input.
pub(crate) fn lower(
    captured: &CapturedGraph,
    graph: &mut Graph,
    arguments: Vec<Id>,
) -> Result<Vec<Id>, FuseError> {
    // The capture also holds the values that the weights replace. They must not enter the graph,
    // or two members of an ensemble would have different programs.
    let computing = captured.graph.operations.iter().filter(|op| op.outputs().next().is_some());
    let read: HashSet<_> = computing.flat_map(|op| op.inputs().map(|tensor| tensor.id)).collect();
    let is_used = |id: &TensorId| read.contains(id) || captured.graph.outputs.contains(id);
    let mut arrays = HashMap::new();
    for (id, data) in captured.values.iter().filter(|(id, _)| is_used(id)) {
        let ids = if *id == captured.graph.inputs[0] {
            arguments.clone()
        } else {
            data.iter::<f32>().map(|value| graph.constant(value)).collect()
        };
        arrays.insert(*id, Array { shape: data.shape().to_vec(), ids });
    }
    let mut lowering = Lowering { graph, arrays, shape: Vec::new() };
    for operation in &captured.graph.operations {
        let Some(result) = operation.outputs().next() else { continue };
        if matches!(operation, OperationIr::Init(_)) {
            continue;
        }
        lowering.graph.begin_group();
        lowering.shape = result.shape.to_vec();
        let array = lowering.operation(operation)?;
        lowering.arrays.insert(result.id, array);
        lowering.check_size(0)?;
    }
    Ok(lowering.arrays[&captured.graph.outputs[0]].ids.clone())
}

/// The error for an operation, named as burn's IR names it.
fn unsupported(operation: &dyn Debug) -> FuseError {
    let text = format!("{operation:?}");
    FuseError::Unsupported(text.split(['(', ' ']).next().unwrap_or_default().into())
}

impl Lowering<'_> {
    fn operation(&mut self, operation: &OperationIr) -> Lowered {
        use OperationIr as O;
        match operation {
            O::BaseFloat(op) | O::BaseInt(op) | O::BaseBool(op) => self.layout(op),
            O::NumericFloat(_, op) => self.numeric(op, false),
            O::NumericInt(_, op) => self.numeric(op, true),
            O::Float(_, op) => self.float(op),
            O::Activation(op) => self.activation(op),
            O::Module(ModuleOperationIr::Linear(op)) => self.linear(op),
            O::Module(ModuleOperationIr::LayerNorm(op)) => Ok(self.layer_norm(op)),
            O::Module(ModuleOperationIr::BatchNorm(op)) => Ok(self.batch_norm(op)),
            O::Int(IntOperationIr::IntoFloat(op))
            | O::Bool(BoolOperationIr::IntoFloat(op) | BoolOperationIr::IntoInt(op)) => {
                Ok(self.array(&op.input))
            }
            O::Bool(BoolOperationIr::Not(op)) => {
                Ok(self.map(&op.input, |g, a| g.constant_with(Op::Sub, 1.0, a)))
            }
            O::Bool(BoolOperationIr::And(op)) => Ok(self.binary(Op::Mul, &op.lhs, &op.rhs)),
            O::Bool(BoolOperationIr::Or(op)) => Ok(self.binary(Op::AtLeast, &op.lhs, &op.rhs)),
            O::Module(op) => Err(unsupported(op)),
            O::Bool(op) => Err(unsupported(op)),
            O::Int(op) => Err(unsupported(op)),
            other => Err(unsupported(other)),
        }
    }

    fn check_size(&self, more: usize) -> Result<(), FuseError> {
        if self.graph.nodes.len().saturating_add(more) > MAX_NODES {
            return Err(FuseError::Unsupported(format!("on more than {MAX_NODES} scalars")));
        }
        Ok(())
    }

    fn array(&self, tensor: &TensorIr) -> Array {
        self.arrays[&tensor.id].clone()
    }

    fn filled(&mut self, value: ScalarIr) -> Array {
        let id = self.graph.constant(value.elem());
        Array::from_fn(&self.shape, |_| id)
    }

    /// Applies a function to the broadcast elements of some arrays.
    fn zip<const N: usize>(
        &mut self,
        arrays: [&Array; N],
        mut function: impl FnMut(&mut Graph, [Id; N]) -> Id,
    ) -> Array {
        Array::from_fn(&self.shape, |index| {
            function(self.graph, arrays.map(|array| array.at(index)))
        })
    }

    fn map(&mut self, input: &TensorIr, mut function: impl FnMut(&mut Graph, Id) -> Id) -> Array {
        self.zip([&self.array(input)], |g, [a]| function(g, a))
    }

    fn binary(&mut self, op: Op, lhs: &TensorIr, rhs: &TensorIr) -> Array {
        self.zip([&self.array(lhs), &self.array(rhs)], |g, [a, b]| g.binary(op, a, b))
    }
}
