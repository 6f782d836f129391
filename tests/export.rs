//! `export`, with its files run by a C compiler, ONNX Runtime and Python's safetensors.

mod agreement;
mod distant;
mod files;
mod hidden;
mod layers;
mod operations;
pub mod runners;

use crate::Folder;

#[test]
fn completions_name_the_commands_and_their_options() {
    let folder = Folder::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = folder.ok(&format!("completions {shell}"));
        assert!(
            ["export", "predict", "horizon"].iter().all(|word| script.contains(word)),
            "{shell}"
        );
    }
    folder.refuses("completions cmd", &["bash"]);
}
