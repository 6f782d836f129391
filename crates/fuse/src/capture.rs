//! Records one step at batch 1 and lowers it to a scalar graph.

use std::panic::{AssertUnwindSafe, catch_unwind};

use burn::backend::Capture;
use burn::prelude::*;

use crate::graph::{Graph, Id};
use crate::lower::lower;
use crate::{Eager, FuseError};

/// One step as a scalar graph. The weights are the graph's first nodes.
#[derive(Clone)]
pub(crate) struct Trace {
    pub graph: Graph,
    pub weights: usize,
    pub carried: Vec<Id>,
    pub inputs: Vec<Id>,
    pub next: Vec<Id>,
    pub outputs: Vec<Id>,
}

pub(crate) fn trace(eager: &Eager) -> Result<Trace, FuseError> {
    let weights = eager.weights.len();
    let width = weights + eager.carried + eager.inputs;
    let device = Device::capture();
    let id = |tensor: &Tensor<2>| {
        let primitive = tensor.clone().try_into_primitive::<Capture>();
        primitive.expect("the step returns tensors on its inputs' device").id()
    };
    // Everything enters as one tensor and leaves as one; slices and joins cost nothing once lowered.
    let record = || {
        device.capture_scope(|scope| {
            let all =
                Tensor::<2>::from_data(TensorData::new(vec![0.0_f32; width], [1, width]), &device);
            let carried = all.clone().narrow(1, weights, eager.carried);
            let inputs = (eager.inputs > 0)
                .then(|| all.clone().narrow(1, width - eager.inputs, eager.inputs));
            let (next, outputs) = (eager.bind)(all.clone().reshape([width]))(carried, inputs);
            assert_eq!(next.dims(), [1, eager.carried], "the step keeps the carried shape");
            let joined = Tensor::cat(vec![next, outputs], 1);
            scope.complete([id(&all)], [id(&joined)])
        })
    };
    let captured = match catch_unwind(AssertUnwindSafe(record)) {
        Ok(result) => result.map_err(|error| FuseError::Capture(error.to_string()))?,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it panicked");
            return Err(FuseError::Capture(text.into()));
        }
    };

    let mut graph = Graph::new(weights);
    let mut leaves = |count: usize| (0..count).map(|_| graph.leaf()).collect::<Vec<_>>();
    let (carried, inputs) = (leaves(eager.carried), leaves(eager.inputs));
    let arguments = (0..weights as Id).chain(carried.clone()).chain(inputs.clone()).collect();
    let results = lower(&captured, &mut graph, arguments)?;
    graph.begin_group();
    let mut next: Vec<_> = results.into_iter().map(|id| graph.spread(id)).collect();
    let outputs = next.split_off(eager.carried);
    Ok(Trace { graph, weights, carried, inputs, next, outputs })
}
