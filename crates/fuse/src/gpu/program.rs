//! Compiles a trace into a shader and the tables that the other kernels read.

use super::kernels::{NONE, Parameters, Quad};
use super::shader::{Shader, Shape, generate};
use super::sums::{JOB_SUMS, Jobs, Uses};
use super::table::{Prologue, Stage};
use super::{GpuError, Purpose};
use crate::adjoint::differentiate;
use crate::capture::Trace;
use crate::graph::{Block, Id};

/// The floats after Adam's moments: four of status, and the sums of squares of as many workgroups.
pub(super) const STATUS: usize = 4;
pub(super) const SQUARES: usize = 64;

/// All that a device needs to run a recurrence.
///
/// Each member has a *store*: its weights, Adam's moments and status, the uniforms as the shader
/// reads them, and the prologue's other results. It also has *adjoints*: the sums over its samples,
/// the gradient, the loss, and the epilogue's other results.
pub(super) struct Program {
    /// The forward pass and, if there is one, the backward pass.
    pub sources: Vec<String>,
    pub shape: Shape,
    pub table: Vec<Quad>,
    /// A store with the constants filled in.
    pub store: Vec<f32>,
    pub weights: usize,
    pub carried: usize,
    pub inputs: usize,
    pub outputs: usize,
    /// The quads in a sample's frame.
    pub frame: usize,
    pub prologue: Vec<Stage>,
    /// The [`Jobs`], with which the table starts.
    pub jobs: usize,
    pub uses: Uses,
    pub epilogue: Vec<Stage>,
    /// The floats in a member's adjoints.
    pub adjoints: usize,
    /// See [`Shader`].
    pub barriers: usize,
    pub instructions: usize,
    pub turns: usize,
}

impl Program {
    pub fn compile(
        mut trace: Trace,
        purpose: Purpose,
        keeps_loops: bool,
    ) -> Result<Self, GpuError> {
        let mut results: Vec<_> = (0..trace.weights as Id).collect();
        let reverse = (purpose == Purpose::Gradients).then(|| {
            let mut reverse = differentiate(&mut trace);
            // The loss is summed like the gradient of a weight that multiplies it.
            let graph = &mut trace.graph;
            graph.begin_group();
            let seeds = reverse.seeds[trace.carried.len()..].iter().copied();
            let (value, target) =
                (graph.dot(seeds.zip(trace.outputs.iter().copied())), graph.leaf());
            reverse.sinks.push(graph.sink(Block::Accumulate { target, value }));
            results.push(target);
            reverse
        });
        let Shader { sources, shape, frame, packed, sums, barriers, instructions, turns } =
            generate(&trace, reverse.as_ref(), keeps_loops)?;

        let Jobs { count: jobs, uses, mut table, targets } = sums.finish();
        let edges = reverse.as_ref().map_or(&[][..], |reverse| &reverse.edges);
        let factors: Vec<_> = edges.iter().map(|edge| edge[2]).collect();
        let packed = (first_packed(trace.weights), &packed[..]);
        let prologue = Prologue::new(&trace.graph, packed, &factors, &mut table)?;
        let (epilogue, adjoints) = match reverse {
            Some(_) => prologue.epilogue(&targets, edges, (JOB_SUMS * jobs, &results), &mut table),
            None => (Vec::new(), 0),
        };
        let Prologue { stages: prologue, mut store, .. } = prologue;
        // Lanes that a pack does not use read on past its uniforms.
        store.resize(store.len().next_multiple_of(4) + 4 * shape.lanes, 0.0);
        Ok(Self {
            sources,
            shape,
            table,
            store,
            weights: trace.weights,
            carried: trace.carried.len(),
            inputs: trace.inputs.len(),
            outputs: trace.outputs.len(),
            frame,
            prologue,
            jobs,
            uses,
            epilogue,
            adjoints: adjoints.next_multiple_of(4),
            barriers,
            instructions,
            turns,
        })
    }

    /// The sums over samples, which are also the place of the gradient among the adjoints.
    pub fn sums(&self) -> usize {
        JOB_SUMS * self.jobs
    }

    /// The parameters that all dispatches share.
    pub fn parameters(&self) -> Parameters {
        Parameters {
            weights: self.weights,
            store_pitch: self.store.len(),
            packed: first_packed(self.weights),
            adjoint_pitch: self.adjoints,
            gradient: self.sums(),
            frame: self.frame,
            tile_samples: self.shape.samples,
            aims: NONE,
            state_from: NONE,
            state_to: NONE,
            adjoint_from: NONE,
            adjoint_to: NONE,
            ..Parameters::default()
        }
    }
}

fn first_packed(weights: usize) -> usize {
    (3 * weights + STATUS + SQUARES).next_multiple_of(4)
}
