//! Hamiltonian networks, constrained and not, for cotangent.
