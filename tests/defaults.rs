//! `init` and `fit` with no key set: they read a log by its meaning, choose a kind, and say how far
//! to trust it.

mod diagnosis;
mod race;
mod reading;

use serde_json::Value;

use crate::Folder;

const ROD_URDF: &str = r#"<robot name="rod"><link name="base"/>
<link name="rod"><inertial><origin xyz="0 0 -1"/><mass value="1"/>
<inertia ixx="1e-6" iyy="1e-6" izz="1e-6" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="pivot" type="continuous"><parent link="base"/><child link="rod"/><axis xyz="0 1 0"/></joint>
</robot>"#;

/// What `fit --json` prints after `init` on `train.csv`.
#[track_caller]
fn summary(folder: &Folder, options: &str) -> Value {
    folder.ok("init train.csv -o c.toml --force");
    folder.json(&format!("fit c.toml -o model --force {options}"))
}
