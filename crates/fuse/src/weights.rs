//! A module's trainable parameters as one flat vector.

use burn::module::{ModuleMapper, ModuleVisitor, Param};
use burn::prelude::*;

/// Whether the parameter is trained, which a module outside autodiff only remembers.
fn trainable<const D: usize>(param: &Param<Tensor<D>>) -> bool {
    param.valid().train().val().is_require_grad()
}

/// The values of the parameters that are not frozen, in the order in which burn visits them.
pub fn flatten<M: Module>(module: &M) -> Vec<f32> {
    struct Collect(Vec<f32>);
    impl ModuleVisitor for Collect {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            if trainable(param) {
                self.0.extend(param.val().into_data().iter::<f32>());
            }
        }
    }
    let mut collect = Collect(Vec::new());
    module.visit(&mut collect);
    collect.0
}

/// The module with the values that [`flatten`] lists replaced by `weights`.
///
/// # Panics
/// If there are too few weights.
pub fn unflatten<M: Module>(module: M, weights: &[f32]) -> M {
    struct Fill<'a>(&'a [f32]);
    impl ModuleMapper for Fill<'_> {
        fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
            if !trainable(&param) {
                return param;
            }
            param.map(|old| {
                let (values, rest) = self.0.split_at(old.shape().num_elements());
                self.0 = rest;
                let data = TensorData::new(values.to_vec(), old.shape());
                let new = Tensor::from_data(data, (&old.device(), old.dtype()));
                if old.is_require_grad() { new.require_grad() } else { new }
            })
        }
    }
    module.map(&mut Fill(weights))
}

/// A module whose trainable parameters can be cut from one tensor, on any device.
pub(crate) struct Template<M> {
    module: M,
    trainable: Vec<bool>,
}

impl<M: Module> Template<M> {
    pub fn new(module: &M) -> Self {
        struct Mark(Vec<bool>);
        impl ModuleVisitor for Mark {
            fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
                self.0.push(trainable(param));
            }
        }
        let mut marks = Mark(Vec::new());
        module.visit(&mut marks);
        Self { module: module.valid(), trainable: marks.0 }
    }

    /// The module on the device of `weights`, with parameters that are slices of it.
    pub fn with(&self, weights: Tensor<1>) -> M {
        struct Cut<'a> {
            weights: Tensor<1>,
            taken: usize,
            trainable: std::slice::Iter<'a, bool>,
        }
        impl ModuleMapper for Cut<'_> {
            fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
                if self.trainable.next() != Some(&true) {
                    return param;
                }
                param.map(|old| {
                    let count = old.shape().num_elements();
                    self.taken += count;
                    self.weights.clone().narrow(0, self.taken - count, count).reshape(old.dims())
                })
            }
        }
        // Clones share a layer's running statistics, which would move too. `valid` copies them.
        let module = self.module.valid().to_device(&weights.device().without_autodiff());
        module.map(&mut Cut { weights, taken: 0, trainable: self.trainable.iter() })
    }
}
