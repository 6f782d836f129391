//! Every family is symplectic and invertible for random weights of order 1.

use burn::module::{ModuleMapper, Param};
use burn::prelude::*;
use burn::tensor::DType;
use cotangent_core::ops::{in_f64, matrix, values};
use cotangent_core::state::{Block, BlockKind, System};
use cotangent_core::{Architecture, Dynamics, Init, Plant, SymplecticMap, Transitions};
use cotangent_sympnet::{Family, PhasePoint, SympNetConfig, SympNetModel};

const FAMILIES: [Family; 5] = [Family::Gr, Family::Grb, Family::G, Family::La, Family::P];
const HALF_DIM: usize = 3;

fn config(layer: Family) -> SympNetConfig {
    let mut config = SympNetConfig::default();
    (config.layer, config.layers, config.width, config.shears) = (layer, Some(4), 5, 3);
    config
}

/// The module in `f64`, with every weight drawn with variance `1 / HALF_DIM`.
fn scrambled<M: Module>(module: M, seed: u64) -> M {
    struct Draw(Init);
    impl ModuleMapper for Draw {
        fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
            self.0.normal(param.dims(), (HALF_DIM as f64).sqrt().recip())
        }
    }
    in_f64(&module.map(&mut Draw(Init::new(seed, &Device::flex()))))
}

fn random_rows(rows: usize, seed: u64) -> Tensor<2> {
    Init::new(seed, &Device::flex()).normal([rows, 2 * HALF_DIM], 0.7).val().cast(DType::F64)
}

/// The largest entry of `Dᵀ J D − J` over `‖D‖²`, with the Jacobian `D` from burn's autodiff.
fn symplectic_defect(map: impl Fn(Tensor<2>) -> Tensor<2>, at: Tensor<2>) -> f64 {
    let size = 2 * HALF_DIM;
    let copies = TensorData::new(values(at).repeat(size), [size, size]);
    let copies = Tensor::from_data(copies, (&Device::flex().autodiff(), DType::F64)).require_grad();
    let diagonal: Vec<_> = (0..size * size).map(|at| f64::from(at % (size + 1) == 0)).collect();
    let picked = (map(copies.clone()) * matrix(&diagonal, size, &copies)).sum();
    let d = values(copies.grad(&picked.backward()).unwrap());
    let defect = |at: usize| {
        let (i, j) = (at / size, at % size);
        let area = |k: usize| {
            let (q, p) = (&d[k * size..], &d[(HALF_DIM + k) * size..]);
            q[i] * p[j] - p[i] * q[j]
        };
        let form = f64::from(j == i + HALF_DIM) - f64::from(i == j + HALF_DIM);
        ((0..HALF_DIM).map(area).sum::<f64>() - form).abs()
    };
    (0..size * size).map(defect).fold(0.0, f64::max) / d.iter().map(|x| x * x).sum::<f64>()
}

fn distance(a: Tensor<2>, b: Tensor<2>) -> f64 {
    values((a - b).square().sum().sqrt())[0]
}

#[test]
fn every_family_is_symplectic_and_has_its_inverse() {
    for (family, seed) in FAMILIES.into_iter().flat_map(|family| [0, 1, 2].map(|s| (family, s))) {
        let net = config(family).network(HALF_DIM, &mut Init::new(0, &Device::flex())).unwrap();
        let net = scrambled(net, seed);
        let start = random_rows(4, seed + 10);
        let end = net.forward(PhasePoint::split(&start), 0.3);
        assert!(distance(end.clone().join(), start.clone()) > 0.05, "{family:?} barely moves");
        let back = distance(net.inverse(end, 0.3).join(), start);
        assert!(back < 1e-12, "{family:?}: the inverse is off by {back:e}");

        let net = net.train();
        let map = |rows| net.forward(PhasePoint::split(&rows), 0.3).join();
        let defect = symplectic_defect(map, random_rows(1, seed + 20));
        assert!(defect < 1e-12, "{family:?}: {defect:e}");
    }
}

#[test]
fn a_kick_that_is_not_a_gradient_fails_the_same_check() {
    let map = |rows| {
        let PhasePoint { q, p } = PhasePoint::split(&rows);
        PhasePoint { p: p + q.clone().flip([1]).sin(), q }.join()
    };
    assert!(symplectic_defect(map, random_rows(1, 0)) > 1e-3);
}

fn model(blocks: Vec<Block>, ports: &[&str]) -> Result<SympNetModel, String> {
    let plant = Plant { system: System::new(blocks, ports, &[]).unwrap(), period: 0.1 };
    // Every column has a unit of its own.
    let logged = |seed| {
        let rows = random_rows(20, seed);
        values(rows.clone() * matrix(&[0.5, 2.0, 1.0, 3.0, 0.7, 1.5], 1, &rows) + 0.3)
    };
    let data = Transitions::new(&plant.system, logged(0), vec![0.0; 20 * ports.len()], logged(1));
    let config = config(Family::Gr);
    let mut init = Init::new(0, &Device::flex());
    config.init(&plant, &config.normalisation(&plant, &data), &mut init).map_err(|e| e.to_string())
}

fn joints() -> Block {
    Block::new(BlockKind::Prismatic, &["a", "b", "c"], &["pa", "pb", "pc"])
}

#[test]
fn the_model_is_symplectic_in_the_logs_own_units() {
    let model = scrambled(model(vec![joints().with_momentum()], &[]).unwrap(), 0).train();
    let defect = symplectic_defect(|state| model.step(state, None), random_rows(1, 5));
    assert!(defect < 1e-12, "{defect:e}");
}

#[test]
fn a_step_on_velocities_is_the_symplectic_map_on_the_learned_momenta() {
    let model = scrambled(model(vec![joints()], &[]).unwrap(), 0);
    let state = random_rows(3, 5);
    let mapped = model.apply(model.lift(state.clone(), None));
    assert!(distance(model.lift(model.step(state, None), None), mapped) < 1e-10);
}

#[test]
fn ports_and_spheres_are_refused() {
    assert!(model(vec![joints()], &["u"]).unwrap_err().contains("without ports"));
    let sphere = Block { kind: BlockKind::Sphere, ..joints() };
    assert!(model(vec![sphere], &[]).unwrap_err().contains("\"hnn\" for spheres"));
}
