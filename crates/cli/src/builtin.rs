//! The repository's configs and small logs, for a binary that is installed without it.

/// Pairs each path in the repository with its content. `builtin/` links to the two folders, which
/// puts them into the package.
macro_rules! files {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../builtin/", $path)))),*]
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
];

pub const NANODRONE: &str = include_str!("../builtin/configs/nanodrone.toml");
pub const QUADRUPED: &str = include_str!("../builtin/configs/quadruped.toml");
pub const PAPER_SMM: &str = include_str!("../builtin/configs/paper_smm.toml");
pub const PAPER_BLACK_BOX: &str = include_str!("../builtin/configs/paper_black_box.toml");
