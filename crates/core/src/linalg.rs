//! Small dense linear algebra, sample by sample.
