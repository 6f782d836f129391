//! Learned dynamics models for burn: the built-in kinds, saving and loading.
