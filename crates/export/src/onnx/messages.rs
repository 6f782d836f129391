//! The few messages of onnx.proto that an export needs, with that file's field numbers.

use prost::Message;

/// Values of `TensorProto.DataType`.
pub const FLOAT: i32 = 1;
pub const INT64: i32 = 7;
pub const BOOL: i32 = 9;
pub const DOUBLE: i32 = 11;

#[derive(Clone, Message)]
pub struct Model {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(string, tag = "3")]
    pub producer_version: String,
    #[prost(string, tag = "6")]
    pub doc_string: String,
    #[prost(message, required, tag = "7")]
    pub graph: Graph,
    #[prost(message, required, tag = "8")]
    pub opset_import: OperatorSet,
    #[prost(message, repeated, tag = "14")]
    pub metadata_props: Vec<Entry>,
}

#[derive(Clone, Message)]
pub struct OperatorSet {
    #[prost(string, required, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Clone, Message)]
pub struct Entry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Clone, Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub output: Vec<ValueInfo>,
}

#[derive(Clone, Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, tag = "2")]
    pub output: String,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, optional, tag = "5")]
    pub attribute: Option<Attribute>,
}

#[derive(Clone, Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, required, tag = "3")]
    integer: i64,
    #[prost(int32, tag = "20")]
    kind: i32,
}

impl Attribute {
    pub fn new(name: &str, integer: i32) -> Self {
        /// `AttributeProto.AttributeType.INT`.
        const INT: i32 = 2;
        Self { name: name.into(), integer: integer.into(), kind: INT }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Message)]
pub struct Tensor {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(string, tag = "8")]
    pub name: String,
    /// Little-endian.
    #[prost(bytes = "vec", tag = "9")]
    pub raw_data: Vec<u8>,
}

#[derive(Clone, Message)]
pub struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    kind: Type,
}

impl ValueInfo {
    /// A tensor of shape `[batch, width]`.
    pub fn rows(name: &str, elem_type: i32, width: usize) -> Self {
        let batch = Dimension { value: None, parameter: Some("batch".into()) };
        let width = Dimension { value: Some(width as i64), parameter: None };
        let tensor_type = TensorType { elem_type, shape: Shape { dim: vec![batch, width] } };
        Self { name: name.into(), kind: Type { tensor_type } }
    }
}

#[derive(Clone, Message)]
struct Type {
    #[prost(message, required, tag = "1")]
    tensor_type: TensorType,
}

#[derive(Clone, Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, required, tag = "2")]
    shape: Shape,
}

#[derive(Clone, Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dim: Vec<Dimension>,
}

#[derive(Clone, Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    value: Option<i64>,
    #[prost(string, optional, tag = "2")]
    parameter: Option<String>,
}
