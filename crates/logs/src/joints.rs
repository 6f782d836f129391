//! Columns that are numbered by joint, beside columns that hold the joints' names.

use crate::header::Header;

/// What a ROS `JointState` has for each name.
const QUANTITIES: [&str; 3] = ["position", "velocity", "effort"];

/// What stands before and after the word in `field.name0`, `name[0]` or `/joint_states/name.0`.
fn around_name(column: &str) -> Option<(&str, &str)> {
    let (before, after) = column.rsplit_once("name")?;
    let number = after.trim_matches(['[', ']', '.', '_', '/']);
    number.parse::<usize>().ok().map(|_| (before, after))
}

impl Header {
    /// Gives `field.position0` the alias `field.position.elbow`, if `field.name0` holds `elbow`.
    pub(crate) fn name_joints(&mut self) {
        for index in 0..self.columns.len() {
            let names = self.columns[index].clone();
            let Some(((before, after), joint)) = around_name(&names.name).zip(names.first_text)
            else {
                continue;
            };
            for quantity in QUANTITIES {
                let numbered = format!("{before}{quantity}{after}");
                for column in self.columns.iter_mut().filter(|column| column.name == numbered) {
                    column.alias = Some(format!("{before}{quantity}.{joint}"));
                    column.named_by = Some(index);
                }
            }
        }
    }
}
