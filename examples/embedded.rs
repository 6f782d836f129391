//! The repository's configs and small logs, for a binary that is installed without it.

/// Pairs each path in the repository with its content.
macro_rules! files {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../", $path)))),*]
    };
}

/// The examples that need no other data.
pub const EXAMPLES: &[(&str, &str)] = files![
    "configs/pendulum.toml",
    "configs/double_pendulum.toml",
    "configs/quadrotor.toml",
    "configs/cartpole.toml",
    "configs/spherical_chain.toml",
    "configs/sweep.toml",
    "data/cartpole.csv",
    "data/spherical_chain.csv",
    "data/pendulum.csv",
    "data/double_pendulum.csv",
    "data/quadrotor.csv",
    "data/hopper.urdf",
];

/// The config of the real quadrotor.
pub const NANODRONE: &str = include_str!("../configs/nanodrone.toml");
/// The config of the simulated quadruped.
pub const QUADRUPED: &str = include_str!("../configs/quadruped.toml");
/// The structured model with the settings of Gupta et al.
pub const PAPER_SMM: &str = include_str!("../configs/paper_smm.toml");
/// The black box with their settings.
pub const PAPER_BLACK_BOX: &str = include_str!("../configs/paper_black_box.toml");
/// The configs of `reproduce benchmarks`.
pub const BENCHMARKS: &[(&str, &str)] = files![
    "configs/silverbox.toml",
    "configs/bouc_wen.toml",
    "configs/emps.toml",
    "configs/servo.toml",
    "configs/arm.toml",
];
