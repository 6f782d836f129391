//! A module's parameters as the named tensors of a safetensors file.

use std::collections::{BTreeMap, HashMap};

use burn::module::{ModuleMapper, ModuleVisitor, Param};
use burn::prelude::*;
use burn::tensor::DType;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

/// The one key of the metadata. The library would write several in a random order.
const DESCRIPTION: &str = "cotangent";

struct Stored {
    dtype: Dtype,
    shape: Vec<usize>,
    /// Little-endian.
    bytes: Vec<u8>,
}

/// Tensors by their dotted paths in the module, which are those of a burn record.
#[derive(Default)]
pub(super) struct Tensors {
    by_name: BTreeMap<String, Stored>,
    /// The place of the parameter that is being visited.
    path: Vec<String>,
    /// The first parameter that could not be filled.
    fault: Option<String>,
}

impl Tensors {
    pub fn of(module: &impl Module) -> Self {
        let mut tensors = Self::default();
        module.visit(&mut tensors);
        tensors
    }

    /// The tensors of a file and the description in its metadata.
    pub fn parse(bytes: &[u8]) -> Result<(Self, String), String> {
        let invalid = |cause| format!("it is not a whole safetensors file ({cause})");
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(invalid)?;
        let description = (header.metadata().as_ref().and_then(|all| all.get(DESCRIPTION)))
            .ok_or(format!("its metadata has no entry \"{DESCRIPTION}\" to describe the model"))?;
        let stored = |(name, view): (&str, TensorView)| {
            let (dtype, shape, bytes) = (view.dtype(), view.shape().into(), view.data().into());
            (name.to_owned(), Stored { dtype, shape, bytes })
        };
        let by_name =
            SafeTensors::deserialize(bytes).map_err(invalid)?.iter().map(stored).collect();
        Ok((Self { by_name, ..Self::default() }, description.clone()))
    }

    pub fn file(&self, description: String) -> Result<Vec<u8>, SafeTensorError> {
        let mut views = Vec::new();
        for (name, Stored { dtype, shape, bytes }) in &self.by_name {
            views.push((name, TensorView::new(*dtype, shape.clone(), bytes)?));
        }
        safetensors::serialize(views, Some(HashMap::from([(DESCRIPTION.into(), description)])))
    }

    /// The bytes of all tensors in the order of their names, whichever program laid the file out.
    pub fn content(&self) -> Vec<u8> {
        self.by_name.values().map(|stored| &stored.bytes[..]).collect::<Vec<_>>().concat()
    }

    /// The module with these values, which must match its parameters one to one.
    pub fn fill<M: Module>(mut self, module: M) -> Result<M, String> {
        let module = module.map(&mut self);
        let spare = self.by_name.keys().next().map(|name| format!("{name:?} is no parameter"));
        self.fault.or(spare).map_or(Ok(module), Err)
    }

    fn put(&mut self, data: TensorData) {
        let (dtype, bytes) = match data.dtype() {
            DType::F64 => (Dtype::F64, data.iter().flat_map(f64::to_le_bytes).collect()),
            float if float.is_float() => {
                (Dtype::F32, data.iter().flat_map(f32::to_le_bytes).collect())
            }
            DType::Bool(_) => (Dtype::BOOL, data.iter::<bool>().map(u8::from).collect()),
            _ => (Dtype::I64, data.iter().flat_map(i64::to_le_bytes).collect()),
        };
        let stored = Stored { dtype, shape: data.shape().to_vec(), bytes };
        self.by_name.insert(self.path.join("."), stored);
    }

    /// The values of the parameter that is being visited, which needs one of `dtypes`.
    fn take(&mut self, needed: &[usize], dtypes: &[Dtype]) -> Option<TensorData> {
        fn decode<const N: usize, T>(bytes: &[u8], number: fn([u8; N]) -> T) -> Vec<T> {
            bytes.as_chunks().0.iter().copied().map(number).collect()
        }
        let name = self.path.join(".");
        let fault = match self.by_name.remove(&name) {
            None => "is missing".into(),
            Some(Stored { shape, .. }) if shape != needed => {
                format!("has the shape {shape:?}, and needs {needed:?}")
            }
            Some(Stored { dtype, .. }) if !dtypes.contains(&dtype) => {
                format!("has the type {dtype}, and needs {}", dtypes[0])
            }
            Some(Stored { dtype, shape, bytes }) => {
                return Some(match dtype {
                    Dtype::F32 => TensorData::new(decode(&bytes, f32::from_le_bytes), shape),
                    Dtype::F64 => TensorData::new(decode(&bytes, f64::from_le_bytes), shape),
                    Dtype::I64 => TensorData::new(decode(&bytes, i64::from_le_bytes), shape),
                    _ => TensorData::new(decode(&bytes, |[byte]| byte != 0), shape),
                });
            }
        };
        self.fault.get_or_insert(format!("{name:?} {fault}"));
        None
    }
}

/// Writes the visitor and the mapper for each kind of tensor.
macro_rules! kinds {
    ($($kind:ty: $visit:ident, $map:ident, $dtypes:expr;)*) => {
        impl ModuleVisitor for Tensors {
            kinds!(@path);
            $(fn $visit<const D: usize>(&mut self, param: &Param<Tensor<D, $kind>>) {
                self.put(param.transform_for_save().val().into_data());
            })*
        }

        impl ModuleMapper for Tensors {
            kinds!(@path);
            $(fn $map<const D: usize>(
                &mut self,
                param: Param<Tensor<D, $kind>>,
            ) -> Param<Tensor<D, $kind>> {
                let (id, old) = (param.id, param.transform_for_save().val());
                let Some(data) = self.take(&old.dims(), &$dtypes) else { return param };
                param.transform_for_load(Tensor::from_data(data, (&old.device(), old.dtype())), id)
            })*
        }
    };
    (@path) => {
        fn enter_module(&mut self, name: &str, _container: &str) {
            self.path.push(name.into());
        }

        fn exit_module(&mut self, _name: &str, _container: &str) {
            self.path.pop();
        }
    };
}

kinds! {
    Float: visit_float, map_float, [Dtype::F32, Dtype::F64];
    Int: visit_int, map_int, [Dtype::I64];
    Bool: visit_bool, map_bool, [Dtype::BOOL];
}
