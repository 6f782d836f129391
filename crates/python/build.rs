//! Lets the module link on macOS, whose linker must be told that Python supplies its own symbols.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    pyo3_build_config::add_extension_module_link_args();
}
