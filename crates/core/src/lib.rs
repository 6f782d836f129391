//! The Dynamics trait, state arithmetic on tensors and the baseline models.
