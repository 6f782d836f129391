//! A graph under construction, in which a program's values are columns of `[batch, width]` tensors.

use std::collections::HashMap;

use super::messages::{Attribute, DOUBLE, FLOAT, Graph, INT64, Node, Tensor, ValueInfo};

/// A tensor of the graph, as an index into the builder's names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(usize);

/// An operator, its inputs and its attribute.
type Call = (&'static str, Vec<Name>, Option<(&'static str, i32)>);

/// Equal nodes and equal constants are added once.
#[derive(Default)]
pub struct Builder {
    graph: Graph,
    names: Vec<String>,
    nodes: HashMap<Call, Name>,
    constants: HashMap<Tensor, Name>,
    /// For each value so far: its tensor, that tensor's width, and its column.
    places: Vec<(Name, usize, usize)>,
}

impl Builder {
    fn name(&mut self, text: String) -> Name {
        self.names.push(text);
        Name(self.names.len() - 1)
    }

    /// Adds an input `[batch, width]`.
    pub fn input(&mut self, name: &str, data_type: i32, width: usize) -> Name {
        self.graph.input.push(ValueInfo::rows(name, data_type, width));
        self.name(name.into())
    }

    /// Makes a tensor's columns the next values.
    pub fn define(&mut self, tensor: Name, width: usize) {
        self.places.extend((0..width).map(|column| (tensor, width, column)));
    }

    /// The graph whose one output is this tensor, `[batch, width]`.
    pub fn finish(mut self, name: &str, tensor: Name, data_type: i32, width: usize) -> Graph {
        let input = vec![self.names[tensor.0].clone()];
        let (output, op_type) = (name.into(), "Identity".into());
        self.graph.node.push(Node { input, output, op_type, attribute: None });
        Graph {
            name: "step".into(),
            output: vec![ValueInfo::rows(name, data_type, width)],
            ..self.graph
        }
    }

    pub fn node(&mut self, operator: &'static str, inputs: &[Name]) -> Name {
        self.call((operator, inputs.to_vec(), None))
    }

    pub fn node_with(
        &mut self,
        operator: &'static str,
        inputs: &[Name],
        attribute: (&'static str, i32),
    ) -> Name {
        self.call((operator, inputs.to_vec(), Some(attribute)))
    }

    fn call(&mut self, call: Call) -> Name {
        if let Some(&known) = self.nodes.get(&call) {
            return known;
        }
        let (operator, inputs, attribute) = &call;
        let output = format!("{}_{}", operator.to_lowercase(), self.nodes.len());
        self.graph.node.push(Node {
            input: inputs.iter().map(|input| self.names[input.0].clone()).collect(),
            output: output.clone(),
            op_type: operator.to_string(),
            attribute: attribute.map(|(name, value)| Attribute::new(name, value)),
        });
        let name = self.name(output);
        self.nodes.insert(call, name);
        name
    }

    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> Name {
        self.constant(shape, FLOAT, values.iter().flat_map(|x| x.to_le_bytes()).collect())
    }

    pub fn doubles(&mut self, shape: &[usize], values: &[f64]) -> Name {
        self.constant(shape, DOUBLE, values.iter().flat_map(|x| x.to_le_bytes()).collect())
    }

    pub fn integers(&mut self, shape: &[usize], values: &[usize]) -> Name {
        self.constant(shape, INT64, values.iter().flat_map(|&x| (x as i64).to_le_bytes()).collect())
    }

    fn constant(&mut self, shape: &[usize], data_type: i32, raw_data: Vec<u8>) -> Name {
        let dims = shape.iter().map(|&length| length as i64).collect();
        let tensor = Tensor { dims, data_type, name: String::new(), raw_data };
        if let Some(&known) = self.constants.get(&tensor) {
            return known;
        }
        let text = format!("constant_{}", self.constants.len());
        self.graph.initializer.push(Tensor { name: text.clone(), ..tensor.clone() });
        let name = self.name(text);
        self.constants.insert(tensor, name);
        name
    }

    /// The same entries in the shape `[batch, ..rest]`.
    pub fn reshape(&mut self, tensor: Name, rest: &[usize]) -> Name {
        let shape = self.integers(&[1 + rest.len()], &[&[0], rest].concat());
        self.node("Reshape", &[tensor, shape])
    }

    /// A tensor `[batch, values]`, cut from those that hold the values.
    pub fn columns(&mut self, values: &[usize]) -> Name {
        let (mut sources, mut starts, mut total) = (Vec::new(), HashMap::new(), 0);
        let mut columns = Vec::new();
        for &value in values {
            let (tensor, width, column) = self.places[value];
            let start = *starts.entry(tensor).or_insert_with(|| {
                sources.push(tensor);
                total += width;
                total - width
            });
            columns.push(start + column);
        }
        let joined = match sources[..] {
            [only] => only,
            _ => self.node_with("Concat", &sources, ("axis", 1)),
        };
        let range = columns[0]..columns[0] + columns.len();
        if !columns.iter().copied().eq(range.clone()) {
            let columns = self.integers(&[columns.len()], &columns);
            self.node_with("Gather", &[joined, columns], ("axis", 1))
        } else if range.len() < total {
            let [start, end, axis] = [range.start, range.end, 1].map(|x| self.integers(&[1], &[x]));
            self.node("Slice", &[joined, start, end, axis])
        } else {
            joined
        }
    }
}
