use burn::module::{ModuleMapper, Param};
use burn::prelude::*;
use burn::tensor::DType;
use cotangent_core::ops::{dot, matrix, row, values};
use cotangent_core::state::{Block, BlockKind, System};
use cotangent_core::{Architecture, Init, ModelError, Plant, Transitions};
use cotangent_hnn::{ChainMass, Hnn, HnnConfig, PhasePoint, Spheres};

pub fn rows(entries: &[f64], count: usize) -> Tensor<2> {
    matrix(entries, count, &Tensor::zeros([1, 1], (&Device::flex(), DType::F64)))
}

pub fn random(shape: [usize; 2], seed: u64) -> Tensor<2> {
    Init::new(seed, &Device::flex()).normal(shape, 1.0).val().cast(DType::F64)
}

/// The largest absolute entry, or NaN if there is one.
pub fn largest(tensor: Tensor<2>) -> f64 {
    values(tensor).into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap()
}

pub fn distance(a: PhasePoint, b: PhasePoint) -> f64 {
    largest((a - b).join())
}

/// Spherical pendulums of unit masses and lengths under unit gravity.
pub struct Chain {
    pub mass: ChainMass,
    pub weight: Tensor<2>,
}

impl Chain {
    pub fn new(links: usize) -> Self {
        let shared = |at: usize| (links - (at / links).max(at % links)) as f64;
        let mass = rows(&(0..links * links).map(shared).collect::<Vec<_>>(), links);
        let weight: Vec<_> = (0..links).flat_map(|i| [0.0, 0.0, (links - i) as f64]).collect();
        Self { weight: row(&weight, &mass), mass: ChainMass::new(mass) }
    }

    pub fn energy(&self, point: &PhasePoint) -> Tensor<2> {
        self.mass.energy(point) + dot(&point.q, &self.weight)
    }

    pub fn gradient(&self, point: &PhasePoint) -> PhasePoint {
        let PhasePoint { q, p } = self.mass.gradient(point);
        PhasePoint { q: q + self.weight.clone(), p }
    }
}

/// A random point of a chain's phase space.
pub fn on_spheres(samples: usize, links: usize, seed: u64) -> PhasePoint {
    Spheres.nearest(&PhasePoint::split(&random([samples, 6 * links], seed)))
}

/// The largest of `|q·q − 1|` and `|q·p|` over the links.
pub fn constraint_error(point: &PhasePoint) -> f64 {
    let [q, p] = [&point.q, &point.p].map(|part| part.clone().reshape([-1, 3]));
    largest(Tensor::cat(vec![dot(&q, &q) - 1.0, dot(&q, &p)], 1))
}

/// Blocks of these kinds and sizes, with columns `q1`, `p1` and so on, and some ports.
pub fn system(blocks: &[(BlockKind, usize)], momenta: bool, ports: usize) -> System {
    let mut end = 0;
    let block = |&(kind, size): &(BlockKind, usize)| {
        end += size;
        let names = |letter| (end - size..end).map(|i| format!("{letter}{}", i + 1)).collect();
        Block { kind, position: names('q'), velocity: names('p'), momentum: momenta }
    };
    let ports: Vec<_> = (0..ports).map(|i| format!("u{i}")).collect();
    System::new(blocks.iter().map(block).collect(), &ports, &[]).unwrap()
}

pub fn joints(momenta: bool, ports: usize) -> System {
    system(&[(BlockKind::Revolute, 2), (BlockKind::Prismatic, 1)], momenta, ports)
}

pub fn spheres(momenta: bool, ports: usize) -> System {
    system(&[(BlockKind::Sphere, 3); 2], momenta, ports)
}

/// Random states, on the manifold if the system has spheres.
pub fn states(system: &System, samples: usize, seed: u64) -> Tensor<2> {
    match system.blocks().filter(|placed| placed.block.kind == BlockKind::Sphere).count() {
        0 => random([samples, system.state_width()], seed),
        links => on_spheres(samples, links, seed).into_state(system),
    }
}

pub fn ports(system: &System, samples: usize) -> Option<Tensor<2>> {
    (system.port_width() > 0).then(|| random([samples, system.port_width()], 9))
}

/// A small model in `f32` with a period of 0.05 s, and weights well away from where they start.
pub fn build(system: &System, adjust: impl Fn(&mut HnnConfig)) -> Result<Hnn, ModelError> {
    struct Shake(Init);
    impl ModuleMapper for Shake {
        fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
            Param::from_tensor(param.val() + self.0.normal(param.dims(), 0.15).val())
        }
    }
    let mut config = HnnConfig { width: 5, ..Default::default() };
    adjust(&mut config);
    let plant = Plant { system: system.clone(), period: 0.05 };
    let state = states(system, 30, 0);
    let next = state.clone() + random(state.dims(), 1) * 0.05;
    let ports = ports(system, 30).map(values).unwrap_or_default();
    let data = Transitions::new(system, values(state), ports, values(next));
    let mut init = Init::new(0, &Device::flex());
    let model = config.init(&plant, &config.normalisation(&plant, &data), &mut init)?;
    Ok(model.map(&mut Shake(init)))
}
