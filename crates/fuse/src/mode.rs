//! Finds the layers that act differently in training, which a recurrence cannot follow.

use burn::module::{Flag, ModuleVisitor, Param};
use burn::prelude::*;

/// A layer such as `Dropout` or `BatchNorm` whose training behaviour is switched on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrainingLayer {
    /// The fields that lead to it from the module, joined by dots.
    pub path: String,
    /// The name of its type.
    pub kind: String,
}

/// The module's layers that are in training mode, in the order in which burn visits them.
///
/// [`Eager`](crate::Eager), and all that is compiled from it, runs every layer as in inference. A
/// caller that trains must therefore refuse these, or it would train another model than was asked.
pub fn layers_in_training_mode<M: Module>(module: &M) -> Vec<TrainingLayer> {
    #[derive(Default)]
    struct Search {
        /// Each open field, with the type that holds it.
        fields: Vec<(String, String)>,
        found: Vec<TrainingLayer>,
    }
    impl ModuleVisitor for Search {
        fn enter_module(&mut self, name: &str, container_type: &str) {
            let kind = container_type.rsplit(':').next().unwrap_or_default();
            self.fields.push((name.into(), kind.into()));
        }

        fn exit_module(&mut self, _name: &str, _container_type: &str) {
            self.fields.pop();
        }

        fn visit_flag(&mut self, flag: &Param<Flag>) {
            if let (true, Some(((_, kind), outer))) = (flag.is_enabled(), self.fields.split_last())
            {
                let names: Vec<_> = outer.iter().map(|(name, _)| name.as_str()).collect();
                self.found.push(TrainingLayer { path: names.join("."), kind: kind.clone() });
            }
        }
    }
    let mut search = Search::default();
    module.visit(&mut search);
    search.found
}
