//! Explicit Runge–Kutta methods.
