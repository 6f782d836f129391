//! Symplectic networks as burn modules.
