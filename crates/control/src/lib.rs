//! Trajectory optimisation, LQR and MPC on cotangent models.
