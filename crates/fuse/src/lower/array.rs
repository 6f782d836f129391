use crate::graph::Id;

/// A tensor as the row-major list of the nodes that hold its elements.
#[derive(Clone, Debug)]
pub(super) struct Array {
    pub shape: Vec<usize>,
    pub ids: Vec<Id>,
}

impl Array {
    pub fn from_fn(shape: &[usize], mut element: impl FnMut(&[usize]) -> Id) -> Self {
        let mut index = vec![0; shape.len()];
        let next = |_| {
            let id = element(&index);
            for axis in (0..shape.len()).rev() {
                index[axis] = (index[axis] + 1) % shape[axis];
                if index[axis] > 0 {
                    break;
                }
            }
            id
        };
        Self { shape: shape.to_vec(), ids: (0..shape.iter().product()).map(next).collect() }
    }

    /// The place of an index in `ids`. Missing leading axes and axes of length one broadcast.
    pub fn offset(&self, index: &[usize]) -> usize {
        let trailing = &index[index.len() - self.shape.len()..];
        self.shape.iter().zip(trailing).fold(0, |offset, (length, i)| offset * length + i % length)
    }

    pub fn at(&self, index: &[usize]) -> Id {
        self.ids[self.offset(index)]
    }

    /// The element at `index` with its entry on `axis` replaced.
    pub fn beside(&self, index: &[usize], axis: usize, entry: usize) -> Id {
        let mut index = index.to_vec();
        index[axis] = entry;
        self.at(&index)
    }

    /// The elements along `axis` through `index`.
    pub fn line(&self, index: &[usize], axis: usize) -> Vec<Id> {
        let length = self.shape[axis + self.shape.len() - index.len()];
        (0..length).map(|entry| self.beside(index, axis, entry)).collect()
    }

    /// An array of `shape` whose elements come from the indices that `source` rewrites theirs to.
    pub fn remap(&self, shape: &[usize], source: impl Fn(&mut [usize])) -> Self {
        let mut buffer = vec![0; shape.len()];
        Self::from_fn(shape, |index| {
            buffer.copy_from_slice(index);
            source(&mut buffer);
            self.at(&buffer)
        })
    }
}
