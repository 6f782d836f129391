//! The kernels: their source, what they are told, and their compilation.

use std::sync::OnceLock;

use burn::tensor::wgpu::wgpu;

use crate::op::Op;

/// Four words, the unit in which kernels read their tables.
pub(super) type Quad = [u32; 4];

/// Stands for a place that is not given.
pub(super) const NONE: usize = u32::MAX as usize;
/// The threads in a workgroup of every kernel but the two passes.
pub(super) const THREADS: usize = 256;

macro_rules! parameters {
    ($($(#[$doc:meta])* $count:ident,)* ; $($(#[$float_doc:meta])* $float:ident,)*) => {
        /// What a dispatch is told, as the shaders' `p`. Each kernel reads only some of it.
        /// It is no uniform buffer, since Mesa compiles a shader anew for the values in those.
        #[derive(Clone, Copy, Debug, Default)]
        pub(super) struct Parameters {
            $($(#[$doc])* pub $count: usize,)*
            $($(#[$float_doc])* pub $float: f32,)*
        }

        impl Parameters {
            const DECLARATION: &str = concat!(
                "const NONE = 0xffffffffu;\nstruct Parameters {",
                $(stringify!($count), ": u32,",)*
                $(stringify!($float), ": f32,",)*
                "}\n@group(0) @binding(0) var<storage, read> p: Parameters;\n",
            );

            pub fn words(&self) -> impl Iterator<Item = u32> {
                [$(self.$count as u32,)* $(self.$float.to_bits(),)*].into_iter()
            }
        }
    };
}

parameters! {
    /// Always zero, which no compiler knows.
    zero,
    weights,
    /// The floats between the stores of two members, and the first of the packed uniforms in one.
    store_pitch, packed,
    /// The floats between the adjoints of two members or rows, and the first of the gradient there.
    adjoint_pitch, gradient,
    /// The quads in a frame, and the samples in a tile.
    frame, tile_samples,
    /// The samples and the tiles of each member.
    samples, tiles,
    /// The first quads of the samples' picks and of their aims.
    picks, aims,
    /// The stretch of steps.
    first_step, steps,
    /// The first quad of the marks, which hold carried values between stretches, and their number.
    marks, mark_count,
    /// The marks that a stretch reads and writes.
    state_from, state_to, adjoint_from, adjoint_to,
    /// Switches, each 0 or 1.
    goes_back, shows_outputs, weighs_steps, adds,
    /// The first and the number of whatever the kernel goes through.
    first, count,
    /// The frames that go into one column of sums, and where those columns are.
    span, columns_first, column_pitch,
    /// The threads that share the columns of a quad, when those are added up.
    slices,
    ;
    /// What replaces the last input, in the first step and in the others.
    first_weight, other_weight,
    /// The adjoint of every output.
    seed,
}

/// The storage buffers. Binding 0 holds the parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binding {
    Table = 1,
    Picks,
    Data,
    Store,
    Frames,
    Sums,
    Found,
}

/// A kernel. All but the first two are the same for every recurrence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    Forward,
    Backward,
    Levels,
    Reduce,
    Total,
    Squares,
    Update,
    Gram,
}

impl Kernel {
    pub const COUNT: usize = Self::Gram as usize + 1;

    /// The buffers that it reads, and those that it may write too.
    pub fn bindings(self) -> [&'static [Binding]; 2] {
        use Binding::{Data, Found, Frames, Picks, Store, Sums, Table};
        match self {
            Self::Forward | Self::Backward => [&[Picks, Data, Store], &[Frames, Found]],
            Self::Levels => [&[Table], &[Store, Sums]],
            Self::Reduce | Self::Total => [&[Table, Frames], &[Sums]],
            Self::Squares | Self::Update => [&[Picks, Sums], &[Store]],
            Self::Gram => [&[Sums], &[Found]],
        }
    }

    fn source(self) -> String {
        const OUTER: &str = include_str!("outer.wgsl");
        match self {
            Self::Forward | Self::Backward => unreachable!("each recurrence has its own"),
            Self::Levels => apply_function() + include_str!("table.wgsl"),
            Self::Reduce | Self::Total => [OUTER, include_str!("sums.wgsl")].concat(),
            Self::Squares | Self::Update => include_str!("adam.wgsl").into(),
            Self::Gram => [OUTER, include_str!("gram.wgsl")].concat(),
        }
    }
}

/// A compiled kernel.
#[derive(Clone)]
pub(super) struct Pipeline {
    pub layout: wgpu::BindGroupLayout,
    pub compute: wgpu::ComputePipeline,
}

/// The kernels that all recurrences share, each compiled when it is first used.
#[derive(Default)]
pub(super) struct Library([OnceLock<Pipeline>; Kernel::COUNT]);

impl Library {
    pub fn get(&self, device: &wgpu::Device, kernel: Kernel) -> &Pipeline {
        self.0[kernel as usize].get_or_init(|| Pipeline::new(device, kernel, &kernel.source()))
    }
}

impl Pipeline {
    /// Its entry point is the kernel's name in lower case.
    pub fn new(device: &wgpu::Device, kernel: Kernel, source: &str) -> Self {
        let entry = |binding: u32, ty| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: binding == 0,
                min_binding_size: None,
            },
            count: None,
        };
        let mut entries = vec![entry(0, wgpu::BufferBindingType::Storage { read_only: true })];
        for (bindings, read_only) in kernel.bindings().into_iter().zip([true, false]) {
            let storage = wgpu::BufferBindingType::Storage { read_only };
            entries.extend(bindings.iter().map(|&binding| entry(binding as u32, storage)));
        }
        let name = format!("{kernel:?}").to_lowercase();
        let label = Some(&name[..]);
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label,
            entries: &entries,
        });
        let whole_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: 0,
        });

        let functions = |of: &str| include_str!("functions.wgsl").replace("$T", of);
        let source = [Parameters::DECLARATION, &functions("f32"), &functions("vec4f"), source];
        let source = wgpu::ShaderSource::Wgsl(source.concat().into());
        #[allow(unsafe_code, reason = "checked indices and loops would cost more than the work")]
        // SAFETY: every loop has a bound that the host gives. Every index comes from the layout
        // that sizes the buffers, from a pick that has been checked, or from a clamped value.
        let module = unsafe {
            device.create_shader_module_trusted(
                wgpu::ShaderModuleDescriptor { label, source },
                wgpu::ShaderRuntimeChecks::unchecked(),
            )
        };
        let compute = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&whole_layout),
            module: &module,
            entry_point: label,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        });
        Self { layout, compute }
    }
}

/// Whether an expression is an `f32` or a `vec4f`.
#[derive(Clone, Copy)]
pub(super) enum Width {
    One,
    Four,
}

/// An operation on some expressions. Comparisons keep a NaN as [`Op::apply`] does.
pub(super) fn expression(op: Op, width: Width, operands: &[String]) -> String {
    let of = if matches!(width, Width::One) { "f32" } else { "vec4f" };
    let [a, b, c] = [0, 1, 2].map(|at| operands.get(at).map_or("", String::as_str));
    match op {
        Op::Spread => a.into(),
        Op::Neg => format!("-{a}"),
        Op::Abs => format!("abs({a})"),
        Op::Sqrt => format!("sqrt({a})"),
        Op::Tanh => format!("tanh_{of}({a})"),
        Op::Exp => format!("exp({a})"),
        Op::Sin => format!("sin_{of}({a}, 0f)"),
        Op::Cos => format!("sin_{of}({a}, 0.5f)"),
        Op::Floor => format!("floor({a})"),
        Op::Round => format!("round({a})"),
        Op::Log => format!("log_{of}({a}, {a} - 1f)"),
        Op::Log1p => format!("log_{of}({a} + 1f, {a})"),
        Op::Erf => format!("erf_{of}({a})"),
        Op::Add => format!("{a} + {b}"),
        Op::Sub => format!("{a} - {b}"),
        Op::Mul => format!("{a} * {b}"),
        Op::Div => format!("{a} / {b}"),
        Op::Less => format!("{of}(({a}) < ({b}))"),
        Op::Equal => format!("{of}({a} == {b})"),
        Op::AtLeast => format!("select({a}, {b}, ({a}) < ({b}))"),
        Op::AtMost => format!("select({a}, {b}, ({b}) < ({a}))"),
        Op::Atan2 => format!("atan2_{of}({a}, {b})"),
        Op::Pow => format!("pow_{of}({a}, {b})"),
        Op::Select => format!("select({c}, {b}, {a} != {of}())"),
        Op::Slope | Op::MulAdd | Op::MulSub => unreachable!("only the CPU's scheduler fuses"),
    }
}

/// `apply(op, a, b, c)` for the operations that a table does not write as sums.
fn apply_function() -> String {
    use Op::*;
    let operands = ["a", "b", "c"].map(String::from);
    let case = |op: Op| {
        format!("case {}u: {{ return {}; }}\n", op as u32, expression(op, Width::One, &operands))
    };
    let unary = [Abs, Sqrt, Tanh, Exp, Sin, Cos, Floor, Round, Log, Log1p, Erf].map(case).concat();
    let others = [Div, Less, Equal, AtLeast, AtMost, Atan2, Pow, Select].map(case).concat();
    format!(
        "fn apply(op: u32, a: f32, b: f32, c: f32) -> f32 {{\n\
         switch op {{\n{unary}{others}default: {{ return a; }}\n}}\n}}\n"
    )
}
