use std::fs;

use crate::{Folder, PENDULUM, QUICK, group};

/// The SVG of each figure whose caption starts in this way.
fn figures<'a>(page: &'a str, caption: &str) -> Vec<&'a str> {
    let all = page.split("<figcaption>").skip(1).filter(|rest| rest.starts_with(caption));
    all.map(|rest| &rest[rest.find("<svg").unwrap()..rest.find("</svg>").unwrap()]).collect()
}

/// The points of a figure's longest line in a colour.
fn line(figure: &str, colour: &str) -> Vec<[f64; 2]> {
    let lines = figure.split("<polyline").filter(|rest| rest.contains("points="));
    let lines = lines.filter(|rest| rest.split("points=").next().unwrap().contains(colour));
    let points =
        lines.map(|rest| rest.split("points=\"").nth(1).unwrap().split('"').next().unwrap());
    let point =
        |text: &str| <[_; 2]>::from(text.split_once(',').unwrap()).map(|x| x.parse().unwrap());
    points.max_by_key(|points| points.len()).unwrap().split_whitespace().map(point).collect()
}

#[test]
fn a_fit_leaves_the_same_self_contained_page_each_time_and_names_stay_text() {
    let (folder, name) = (Folder::with_pendulum(), "<b>θ&amp</b>");
    folder.write("log.csv", folder.read("log.csv").replacen("theta", name, 1));
    folder.write("config.toml", PENDULUM.replace("theta", name));
    folder.ok(&format!("fit config.toml -o first {QUICK} --set train.steps=100"));
    folder.ok(&format!("fit ./config.toml -o second {QUICK} --set train.steps=100"));
    let page = folder.read("first/report.html");
    assert!(page == folder.read("second/report.html"));

    let escaped = "&lt;b&gt;θ&amp;amp&lt;/b&gt;";
    for absent in ["<b>", "<script", "src=", "url(", "NaN"] {
        assert!(!page.contains(absent), "{absent}");
    }
    assert_eq!(page.matches("href=").count(), page.matches("href=\"#").count());
    for (caption, count, titles) in [
        ("Adam", 1, ["progress (steps)", "loss (no unit)"]),
        ("Error in angle", 2, ["horizon (s)", "mean error (rad)"]),
        ("omega: ", 3, ["time (s)", "omega (rad/s)"]),
        ("omega against", 1, [&format!("{escaped} (rad)"), "omega (rad/s)"]),
    ] {
        let found = figures(&page, caption);
        assert_eq!(found.len(), count, "{caption}");
        assert!(titles.iter().all(|title| found[0].contains(title)), "{caption}");
        assert!(line(found[0], "#0066B3").len() > 2, "{caption}");
    }
}

#[test]
fn the_verdict_and_the_drawn_rollouts_tell_a_good_model_from_an_untrained_one() {
    let folder = Folder::with_pendulum();
    folder.ok("simulate pendulum -o log.csv --runs 12 --seconds 2");
    let fit = "fit config.toml --set model.kind=hnn --set train.refine=none";
    folder.ok(&format!("{fit} -o good --set train.steps=400"));
    folder.ok(&format!("{fit} -o bad --set train.steps=1 --set train.learning_rate=1e-9"));
    let [good, bad] = ["good", "bad"].map(|model| folder.read(&format!("{model}/report.html")));
    assert!(good.contains("class=\"finding\">On validation, the model beats both baselines"));
    assert!(bad.contains("class=\"finding warning\">On validation, "));
    assert!(bad.contains("<th>beats “linear”</th>") && bad.contains("<td>never</td>"));
    assert_eq!(figures(&good, "Learned energy").len(), 3);

    let gap = |page: &str| {
        let figure = figures(page, "theta: best")[0];
        let [model, log] = ["#0066B3", "#B4B9C0"].map(|colour| line(figure, colour));
        assert_eq!(model[0], log[0]);
        (model.last().unwrap()[1] - log.last().unwrap()[1]).abs()
    };
    assert!(gap(&good) < 40.0 && gap(&good) < gap(&bad), "{} {}", gap(&good), gap(&bad));
}

#[test]
fn eval_writes_its_own_figures_where_it_is_told_and_replaces_only_a_page() {
    let folder = Folder::new();
    folder.ok("fit @/configs/quadrotor.toml -o model --set model.kind=linear");
    let scores = folder.json("eval model --horizon 1");
    let page = folder.read("model/eval.html");
    let row = page.split("<td>body rate (rad/s)</td><td>").nth(1).unwrap();
    let shown: f64 = row.split('<').next().unwrap().parse().unwrap();
    let scored = group(&scores, "model", "body_rate")["mean"][0].as_f64().unwrap();
    assert!((shown / scored - 1.0).abs() < 1e-3);
    assert_eq!(figures(&page, "Drift of the quaternion").len(), 1);

    folder.ok("eval model --horizon 1 --report pages/mine.html");
    assert!(folder.read("pages/mine.html") == page);
    folder.refuses("eval model --horizon 1 --report model/model.json", &["would replace"]);

    // Permissions do not stop root, and a directory in the file's place stops everyone.
    fs::remove_file(folder.path("model/eval.html")).unwrap();
    fs::create_dir(folder.path("model/eval.html")).unwrap();
    let (code, stdout, stderr) = folder.run("eval model --horizon 1");
    assert!(code == Some(0) && stdout.contains("body_rate") && stderr.contains("--report"));
}

#[test]
fn a_plan_is_drawn_with_its_bounds_and_its_run_on_the_true_system() {
    let folder = Folder::with_pendulum();
    folder.ok("fit config.toml -o model --set model.kind=linear");
    folder.ok("plan model --from 0.2,0 --to 0,0 --duration 1 -o out --simulate pendulum --hold 1");
    let page = folder.read("out/report.html");
    assert!(page.contains("The plan takes 1 s") && page.contains("from the goal after 2 s"));
    let [plan, truth] =
        ["#0066B3", "#B4B9C0"].map(|colour| line(figures(&page, "theta")[0], colour));
    assert_eq!(plan[0], truth[0]);
    assert!(plan.last().unwrap()[0] < truth.last().unwrap()[0]);
    assert!(figures(&page, "tau")[0].contains("bounds"));
}
