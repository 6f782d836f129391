//! Writes the two passes of a step, and puts them into `forward.wgsl` and `backward.wgsl`.

use std::collections::{HashMap, HashSet};

use super::listing::{Listing, Pass};
use super::values::COMPONENTS;
use super::{Shape, Survey, Writer};
use crate::adjoint::Reverse;
use crate::capture::Trace;
use crate::gpu::GpuError;
use crate::gpu::sums::Sums;
use crate::graph::Id;

const SHARED: &str = include_str!("rollout.wgsl");
const PASSES: [&str; 2] = [include_str!("forward.wgsl"), include_str!("backward.wgsl")];
/// A driver takes minutes over a shader that has many more lines than this.
const MOST_LINES: usize = 25_000;

/// A generated shader, and what must be laid out for it.
pub(in crate::gpu) struct Shader {
    pub sources: Vec<String>,
    pub shape: Shape,
    /// The quads in a sample's frame.
    pub frame: usize,
    /// The uniform nodes that it reads from the store. `None` is zero.
    pub packed: Vec<Option<Id>>,
    pub sums: Sums,
    /// In one step, forward and back: the barriers, and a thread's instructions and loop turns.
    pub barriers: usize,
    pub instructions: usize,
    pub turns: usize,
}

pub(in crate::gpu) fn generate(
    trace: &Trace,
    reverse: Option<&Reverse>,
    keeps_loops: bool,
) -> Result<Shader, GpuError> {
    let graph = &trace.graph;
    let backward_roots = reverse.iter().flat_map(|sweep| sweep.carried.iter().chain(&sweep.sinks));
    let roots = trace.next.iter().chain(&trace.outputs).chain(backward_roots);
    let survey = Survey::new(graph, roots.copied());
    let mut writer = Writer::new(trace, &survey, keeps_loops);
    let first = reverse.map_or(Id::MAX, |reverse| reverse.first);

    writer.forward(trace, first);
    let middle = writer.listing.statements.len();
    if let Some(reverse) = reverse {
        writer.backward(reverse);
    }
    writer.store_kept_scalars();
    let Writer { mut listing, shape, frame, packed, sums, .. } = writer;
    let passes =
        [0..middle, middle..listing.statements.len()].map(|range| listing.pass(range, shape));

    let shared_quads = passes[0].shared_quads.max(passes[1].shared_quads).max(1);
    let shape = shape.with_room_for(shared_quads).ok_or(GpuError::TooLarge("a layer"))?;
    let frame_sizes = [frame, shared_quads];
    let source = |(template, pass): (&&str, &Pass)| {
        filled(trace, shape, frame_sizes, &template.replace("$STEP", &pass.text))
    };
    let count = 1 + usize::from(reverse.is_some());
    let sources: Vec<_> = PASSES.iter().zip(&passes).take(count).map(source).collect();
    if sources.iter().any(|source| source.lines().count() > MOST_LINES) {
        return Err(GpuError::TooLarge("the model's step"));
    }
    let Listing { instructions, turns, .. } = listing;
    let barriers = passes[0].barriers + passes[1].barriers;
    Ok(Shader { sources, shape, frame, packed, sums, barriers, instructions, turns })
}

impl<'a> Writer<'a> {
    fn new(trace: &'a Trace, survey: &'a Survey, keeps_loops: bool) -> Self {
        Self {
            graph: &trace.graph,
            survey,
            shape: Shape::suited_to(&trace.graph, survey),
            keeps_loops,
            listing: Listing::default(),
            pass_start: (0, 0),
            packs: Vec::new(),
            homes: HashMap::new(),
            scalars: HashMap::new(),
            inputs: &trace.inputs,
            loaded: HashSet::new(),
            frame: 0,
            scalar_quads: Vec::new(),
            open_quads: [None; 2],
            kept_scalars: HashMap::new(),
            packed: Vec::new(),
            packed_blocks: HashMap::new(),
            packed_scalars: HashMap::new(),
            sums: Sums::default(),
        }
    }

    fn forward(&mut self, trace: &Trace, end: Id) {
        self.take_carried(&trace.carried);
        let survey = self.survey;
        survey.cohorts.iter().filter(|ids| ids[0] < end).for_each(|ids| self.cohort(ids));
        for (quad, four) in trace.outputs.chunks(4).enumerate() {
            let value = self.quad(four);
            let place = format!("found[outputs + {quad}u * W]");
            self.listing.line(2, format_args!("if shows_outputs {{ {place} = {value}; }}"));
        }
        self.leave_carried(&trace.next);
    }

    fn backward(&mut self, reverse: &Reverse) {
        self.pass_start = (reverse.first, self.listing.statements.len());
        self.loaded.clear();
        let (of_carried, of_outputs) = reverse.seeds.split_at(reverse.carried.len());
        self.take_carried(of_carried);
        for (output, &id) in of_outputs.iter().enumerate() {
            self.define_scalar(id, 2, &format!("seed_of({output}u, t, aim)"));
        }
        let survey = self.survey;
        let cohorts = survey.cohorts.iter().filter(|ids| ids[0] >= reverse.first);
        cohorts.for_each(|ids| self.cohort(ids));
        self.leave_carried(&reverse.carried);
    }

    fn take_carried(&mut self, ids: &[Id]) {
        if self.shape.packs_carried(ids.len()) {
            for (index, entries) in self.in_packs(ids).into_iter().enumerate() {
                self.listing.line(0, format_args!("let r{} = c{index};", self.packs.len()));
                self.define_pack(entries);
            }
            return;
        }
        for (at, &id) in ids.iter().enumerate() {
            self.define_scalar(id, 0, &format!("c{}.{}", at / 4, COMPONENTS[at % 4]));
        }
    }

    fn leave_carried(&mut self, ids: &[Id]) {
        let values: Vec<_> = match self.shape.packs_carried(ids.len()) {
            true => self.in_packs(ids).iter().map(|entries| self.vector(entries)).collect(),
            false => ids.chunks(4).map(|four| self.quad(four)).collect(),
        };
        for (index, value) in values.iter().enumerate() {
            self.listing.line(0, format_args!("c{index} = {value};"));
        }
        self.listing.end();
    }

    fn in_packs(&self, ids: &[Id]) -> Vec<Vec<Option<Id>>> {
        let places = self.shape.places();
        let entries = |own: &[Id]| (0..places).map(|at| own.get(at).copied()).collect();
        ids.chunks(places).map(entries).collect()
    }

    /// Up to four nodes as a `vec4f` that every lane has.
    fn quad(&mut self, four: &[Id]) -> String {
        let value = |at: usize| four.get(at).map_or("0f".into(), |&id| self.scalar(id));
        format!("vec4f({})", [0, 1, 2, 3].map(value).join(", "))
    }
}

fn filled(trace: &Trace, shape: Shape, [frame, shared]: [usize; 2], pass: &str) -> String {
    let carried = trace.carried.len().div_ceil(4);
    // Each variable `c#` holds the quad `@` of the carried values, which the lanes `?` save.
    let (count, quad, savers) = match shape.packs_carried(trace.carried.len()) {
        true => (carried.div_ceil(shape.lanes), "(#u * LANES + lane)", "@ < CARRIED"),
        false => (carried, "#u", "lane == 0u"),
    };
    let each = |line: &str| -> String {
        let line = line.replace('?', savers).replace('@', quad);
        (0..count).map(|index| line.replace('#', &index.to_string()) + "\n").collect()
    };
    let sizes = [
        ("W", shape.samples),
        ("LANES", shape.lanes),
        ("FRAME", frame),
        ("SHARED", shared),
        ("CARRIED", carried),
        ("INPUTS", trace.inputs.len()),
        ("OUTPUTS", trace.outputs.len().div_ceil(4)),
    ];
    let constants: String = sizes.map(|(name, size)| format!("const {name} = {size}u;\n")).concat();
    let parts = [
        ("$START", each("var c# = start(@, pick);")),
        ("$RESTORE", each("c# = found[mark + min(@, CARRIED - 1u) * W];")),
        ("$SAVE", each("if ? { found[mark + @ * W] = c#; }")),
        ("$CLEAR", each("var c# = vec4f();")),
    ];
    parts.iter().fold(constants + SHARED + pass, |source, (key, text)| source.replace(key, text))
}
