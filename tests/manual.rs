//! The commands in the manual, run as they stand.

use std::fs;

use crate::export::runners::{compile, output};
use crate::{Folder, repository};

/// The lines of a page's shell blocks that call the program, without its name and any comment.
pub fn commands(page: &str) -> Vec<String> {
    let text = fs::read_to_string(repository(page)).unwrap().replace("\\\n", " ");
    let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let lines = blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("cotangent "));
    lines.map(|line| line.split(" #").next().unwrap().trim().to_owned()).collect()
}

#[test]
fn the_tutorial_ends_with_the_pole_upright() {
    let folder = Folder::new();
    let commands = commands("docs/tutorial.md");
    commands.iter().for_each(|command| drop(folder.ok(command)));
    let plan = commands.iter().find(|command| command.starts_with("plan")).unwrap();
    let result = folder.json(&plan.replace("-o swing", "-o again"));
    assert!(result["final_distance"].as_f64().unwrap() < 0.01, "{result}");
    let machine = repository("examples/cartpole_loop.c").display().to_string();
    let printed =
        output(&folder, &mut compile(&folder, &["-Iswing", &machine, "swing/controller.c"]));
    println!("{printed}");
}

#[test]
fn the_servo_guide_ends_with_a_model_in_c() {
    let folder = Folder::new();
    commands("docs/machines.md").iter().for_each(|command| drop(folder.ok(command)));
    assert!(folder.read("servo.h").contains("goal.past3"));
}

#[test]
fn the_readme_works_on_a_log() {
    let folder = Folder::new();
    folder.ok("simulate pendulum -o log.csv --runs 4");
    commands("README.md").iter().for_each(|command| drop(folder.ok(command)));
    assert!(folder.path("model/report.html").exists() && folder.path("predicted.csv").exists());
}

/// The other pages' commands take minutes or need outside data, so only their form is checked.
#[test]
fn every_other_command_is_one_that_the_program_takes() {
    let (folder, mut count) = (Folder::new(), 0);
    for page in fs::read_dir(repository("docs")).unwrap() {
        for command in commands(&format!("docs/{}", page.unwrap().file_name().display())) {
            let arguments = command.split(['|', '>']).next().unwrap();
            // clap reads from the left, so it reaches `--help` only past arguments that it knows.
            folder.ok(&format!("{arguments} --help"));
            count += 1;
        }
    }
    assert!(count > 20, "{count}");
}
