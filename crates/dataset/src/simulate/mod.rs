//! Simulators of mechanical systems.
