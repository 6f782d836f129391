//! Structured mechanical models and their priors for cotangent.
