//! Names, paths and damaged files.

use std::fs;

use burn::prelude::*;
use cotangent::state::{Block, BlockKind, System};
use cotangent::{Dynamics, Model, Notes, Persist, StoreError};
use cotangent_fuse::flatten;

use super::runners::{compile, output, python};
use crate::Folder;

/// A folder with a pendulum's `model`, and the same as `model.safetensors`.
fn exported() -> (Folder, Model) {
    let folder = Folder::with_pendulum();
    folder.ok("fit config.toml -o model --set train.steps=2 --set train.refine=none");
    folder.ok("export model -o model.safetensors");
    let model = cotangent::load(folder.path("model"), &Device::flex()).unwrap();
    (folder, model)
}

#[test]
fn names_reach_c_as_text_and_never_as_code() {
    let (folder, model) = exported();
    let names = ["\"}; */ #error $name\\", "θ̇ ??/\n#error %s\u{1}7", "/* \\\r\n'"];
    let mut blueprint = model.blueprint();
    let block = Block::new(BlockKind::Revolute, &names[..1], &names[1..2]);
    blueprint.plant.system = System::new(vec![block], &names[2..], &[]).unwrap();
    let renamed = Model::build(blueprint, &Device::flex()).unwrap();
    cotangent::save(&renamed, folder.path("odd"), &Notes::new()).unwrap();

    let (_, _, stderr) = folder.run("export odd --format c -o out/2-link\"arm.c");
    assert!(stderr.contains("model_2_link_arm_step"), "{stderr}");
    fs::rename(folder.path("out/2-link\"arm.h"), folder.path("arm.h")).unwrap();
    folder.ok("export model -o other.c");
    // Two models may share one translation unit.
    let main = r#"
        #include <stdio.h>
        #include "arm.h"
        #include "other.c"
        int main(void) {
            const char *state[] = MODEL_2_LINK_ARM_STATE_NAMES, *ports[] = MODEL_2_LINK_ARM_PORT_NAMES;
            float x[2] = {0.1f, 0.2f}, u = 0.0f;
            model_2_link_arm_step(x, &u, x);
            other_jacobian(x, &u, NULL, x);
            return printf("%s|%s|%s", state[0], state[1], ports[0]) < 0 || state[2] || ports[1];
        }"#;
    folder.write("main.c", format!("{main}\n"));
    let mut program = compile(&folder, &["main.c", "out/2-link\"arm.c"]);
    assert_eq!(output(&folder, &mut program), names.join("|"));
}

#[test]
fn nothing_of_the_users_is_replaced() {
    let (folder, _) = exported();
    folder.write("robot.h", "/* mine */");
    folder.refuses("export model --format c -o robot.c", &["robot.h", "not an unchanged output"]);
    assert!(folder.read("robot.h") == "/* mine */" && !folder.path("robot.c").exists());
    folder.refuses("export model --format onnx -o model/model.json", &["replace the model"]);
    folder.refuses("export model.safetensors -o model.safetensors", &["replace the model"]);
    folder.refuses("export model --format onnx -o model", &["is a folder"]);
    folder.refuses("export model --format onnx -o log.csv/step.onnx", &["cannot write"]);
    folder.refuses("export model -o step.bin", &["--format"]);
    folder.refuses("export absent -o step.onnx", &["cannot read absent"]);
    folder.refuses("export log.csv -o step.onnx", &["log.csv", "not a whole safetensors file"]);
    // An earlier export is replaced, and by the same bytes from either form of the model.
    folder.ok("export model --format c -o step");
    let first = folder.read("step.c");
    folder.ok("export model.safetensors -o step.c");
    assert!(folder.read("step.c") == first);
}

#[test]
fn a_safetensors_export_is_a_whole_model() {
    let (folder, model) = exported();
    assert_eq!(folder.json("eval model.safetensors")["sets"], folder.json("eval model")["sets"]);
    let bytes = fs::read(folder.path("model.safetensors")).unwrap();
    let (back, notes) = cotangent::load_bytes_as::<Model>(&bytes, &Device::flex()).unwrap();
    assert_eq!((flatten(&back), back.blueprint()), (flatten(&model), model.blueprint()));
    assert!(cotangent::to_bytes(&back, &notes).unwrap() == bytes);

    // On an autodiff device, gradients reach the state, and the weights can be trained.
    let device = Device::flex().autodiff();
    let tracked = cotangent::load_bytes(&bytes, &device).unwrap();
    let state = Tensor::<2>::from_floats([[0.3, 0.1]], &device).require_grad();
    let next = tracked.step(state.clone(), Some(Tensor::ones([1, 1], &device)));
    assert!(state.grad(&next.sum().backward()).is_some());
    assert_eq!(flatten(&tracked), flatten(&model));
}

#[test]
fn damaged_safetensors_are_refused_with_the_cause() {
    let (_, model) = exported();
    let whole = cotangent::to_bytes(&model, &Notes::new()).unwrap();
    let error = |bytes: &[u8]| cotangent::load_bytes(bytes, &Device::flex()).unwrap_err();
    let edited = |old: &str, new: &str| {
        let at = whole.windows(old.len()).position(|part| part == old.as_bytes()).unwrap();
        error(&[&whole[..at], new.as_bytes(), &whole[at + old.len()..]].concat())
    };
    let flipped = [&whole[..whole.len() - 3], &[!whole[whole.len() - 3], 0, 0]].concat();
    for (error, words) in [
        (error(&[]), "not a whole safetensors file"),
        (error(&whole[..whole.len() - 4]), "not a whole safetensors file"),
        (error(&flipped), "do not have the hash"),
        (edited("\"cotangent\"", "\"something\""), "no entry \"cotangent\""),
        (edited(".mix\"", ".max\""), ".mix\" is missing"),
        (edited("F32", "I32"), "has the type I32, and needs F32"),
        (edited("[1,24]", "[24,1]"), "has the shape [24, 1], and needs [1, 24]"),
        (edited(r#"layers\":6"#, r#"layers\":5"#), "is no parameter"),
    ] {
        assert!(error.to_string().contains(words), "{words} in {error}");
    }
    let newer = edited(r#"format_version\":2"#, r#"format_version\":7"#);
    assert!(matches!(newer, StoreError::Newer { found: 7, .. }), "{newer}");
}

#[test]
#[ignore = "needs python with safetensors"]
fn python_reads_the_tensors_and_may_change_them() {
    let (folder, model) = exported();
    let file = python(&folder, "safetensors model.safetensors --scaled 2 doubled.safetensors");
    assert_eq!(file["description"]["model"], serde_json::to_value(model.blueprint()).unwrap());
    assert_eq!(file["values"], model.num_params());
    let doubled = cotangent::load(folder.path("doubled.safetensors"), &Device::flex()).unwrap();
    assert_eq!(flatten(&doubled), flatten(&model).iter().map(|w| 2.0 * w).collect::<Vec<_>>());
}
