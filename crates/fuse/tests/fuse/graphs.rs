//! Random recurrences over most of the operations that can be fused.

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::activation::{gelu, leaky_relu, relu, sigmoid};
use cotangent_fuse::Eager;

use crate::values;

pub const OPERATIONS: usize = 36;

/// An operation, and the two earlier values that it may read.
pub type Recipe = Vec<(usize, usize, usize)>;

#[derive(Module, Debug)]
pub struct Weights {
    matrix: Param<Tensor<2>>,
    gain: Param<Tensor<2>>,
    table: Param<Tensor<2>>,
    frozen: Param<Tensor<2>>,
}

impl Weights {
    pub fn new(width: usize) -> Self {
        let param = |rows: usize, columns: usize, seed| {
            let data = TensorData::new(values(rows * columns, seed), [rows, columns]);
            Param::from_tensor(Tensor::from_data(data, &Device::flex()) / (rows as f64).sqrt())
        };
        Self {
            matrix: param(width, width, 3),
            gain: param(1, width, 4),
            table: param(5, 2, 5),
            frozen: param(1, width, 6).no_grad(),
        }
    }

    /// Each result is of order 1 for operands of order 1.
    fn apply(&self, operation: usize, a: Tensor<2>, b: Tensor<2>) -> Tensor<2> {
        let [batch, width] = a.dims();
        let (matrix, gain) = (self.matrix.val(), self.gain.val());
        let positive = |x: Tensor<2>| x.square() + 0.5;
        match operation {
            0 => (a + b) * 0.7,
            1 => a - b * 0.5,
            2 => a * b.tanh(),
            3 => a / positive(b),
            4 => a.matmul(matrix),
            5 => a.matmul(matrix.transpose()) + gain,
            6 => a.matmul(matrix.clone().matmul(matrix.transpose())) * 0.5,
            7 => a * gain.exp() * 0.5,
            8 => a.sin(),
            9 => a.cos() - gain,
            10 => a.tanh().exp(),
            11 => positive(a).log(),
            12 => positive(a).sqrt(),
            13 => sigmoid(a),
            14 => relu(a + 0.123),
            15 => leaky_relu(a - gain, 0.1),
            16 => gelu(a),
            17 => (a + 0.321).abs(),
            18 => a.clamp(-0.77, 0.66),
            19 => a.clone().mask_where(a.greater_scalar(0.234), b),
            20 => a.atan2(positive(b)),
            21 => a + b.mean_dim(1),
            22 => a.flip([1]),
            23 => Tensor::cat(vec![a.narrow(1, 1, width - 1), b.narrow(1, 0, 1)], 1),
            24 => positive(a).powf_scalar(-1.5),
            25 => a.tanh().powi_scalar(3),
            26 => a.cumsum(1) / (width as f64).sqrt(),
            27 => a * self.frozen.val() - 0.25,
            28 => -a.erf(),
            29 => positive(a).recip(),
            30 => positive(a).log1p(),
            31 => a.tanh().sinh() + b.tanh().cosh() * 0.3,
            32 => {
                let outer =
                    a.clone().reshape([batch, width, 1]).matmul(b.reshape([batch, 1, width]));
                outer.tanh().matmul(a.reshape([batch, width, 1])).reshape([batch, width])
                    / width as f64
            }
            33 => {
                let row = (a.clone().detach() * 1.37 + 2.11).floor().clamp(0.0, 4.0).int();
                let rows = self.table.val().select(0, row.reshape([batch * width]));
                let column = |index| rows.clone().narrow(1, index, 1).reshape([batch, width]);
                column(0) * a + column(1)
            }
            34 => a.slice_assign([0..batch, 0..1], b.narrow(1, width - 1, 1) * gain.sum_dim(1)),
            _ => a.atan(),
        }
    }

    pub fn recurrence(&self, recipe: Recipe, width: usize, device: &Device) -> Eager {
        Eager::new(self, width, width, device, move |weights, carried, inputs| {
            let first = carried.clone().matmul(weights.matrix.val());
            let mut made = vec![carried, inputs.unwrap(), first];
            for &(operation, a, b) in &recipe {
                let (a, b) = (made[a % made.len()].clone(), made[b % made.len()].clone());
                made.push(weights.apply(operation, a, b));
            }
            let count = made.len() as f64;
            let mean = made.into_iter().reduce(Tensor::add).unwrap() / count;
            let square = mean.clone().square().sum_dim(1);
            (mean.clone().tanh(), Tensor::cat(vec![square, mean.narrow(1, 0, 1).cos()], 1))
        })
    }
}
