//! Machines with actuators, sensors and hidden state, each scored by its usual measure.

use std::time::Instant;

use clap::ValueEnum;
use cotangent_examples::BENCHMARKS;
use cotangent_train::Curve;
use cotangent_workflow::text::{number, table};
use cotangent_workflow::{Blanks, Config, Context, Error, Measure, Scores};
use serde::Serialize;

use crate::console::{print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// The machines [default: all]
    #[arg(long, value_enum, value_delimiter = ',', value_name = "A,B")]
    only: Vec<Machine>,
    /// Fit what `init` proposes for the training log, in place of the machine's config
    #[arg(long)]
    unedited: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Machine {
    /// A real electronic oscillator with a cubic spring
    Silverbox,
    /// A simulated oscillator with hysteresis
    BoucWen,
    /// A real ball-screw axis with dry friction
    Emps,
    /// A real hobby servo under several gains and loads
    Servo,
    /// A simulated arm of six joints, from its position commands
    Arm,
}

/// How a machine's test logs are scored.
struct Protocol {
    name: &'static str,
    measure: Measure,
    /// The figure, from the errors of the positions.
    figure: fn(&Curve) -> f64,
    unit: &'static str,
    /// The best published figure on each test set that has one.
    published: &'static [(&'static str, f64)],
}

impl Machine {
    fn protocol(self) -> Protocol {
        let after = |rows| Measure { warm_up: Some(rows), ..Measure::default() };
        match self {
            Self::Silverbox => Protocol {
                name: "silverbox",
                measure: after(50),
                figure: |errors| 1e3 * errors.overall_rmse,
                unit: "mV",
                published: &[("multisine", 0.23), ("arrow", 0.33)],
            },
            Self::BoucWen => Protocol {
                name: "bouc_wen",
                measure: after(50),
                figure: |errors| 1e5 * errors.overall_rmse,
                unit: "1e-5 m",
                published: &[("multisine", 1.87)],
            },
            Self::Emps => Protocol {
                name: "emps",
                measure: after(20),
                figure: |errors| 1e3 * errors.overall_rmse,
                unit: "mm",
                published: &[("test", 1.8)],
            },
            Self::Servo => Protocol {
                name: "servo",
                measure: after(1),
                figure: |errors| 1e3 * errors.overall_mean,
                unit: "mrad",
                published: &[],
            },
            Self::Arm => Protocol {
                name: "arm",
                measure: Measure { horizon: Some(100), stride: Some(20), warm_up: None },
                figure: |errors| 1e3 * errors.rmse[99],
                unit: "mrad",
                published: &[],
            },
        }
    }
}

#[derive(Serialize)]
struct Row {
    machine: &'static str,
    set: String,
    unit: &'static str,
    error: f64,
    linear: f64,
    hold: f64,
    published: Option<f64>,
    fit_s: f64,
    findings: Vec<String>,
}

fn rows(protocol: &Protocol, is_unedited: bool, context: &Context) -> Result<Vec<Row>, Error> {
    let Protocol { name, measure, figure, unit, published } = *protocol;
    let path = format!("configs/{name}.toml");
    let (_, text) = BENCHMARKS.iter().find(|file| file.0 == path).expect("each has a config");
    let mut config = Config::from_toml(text)?;
    let tests = std::mem::take(&mut config.data.test);
    if is_unedited {
        config = Config::propose(&config.data.train)?;
    }
    tracing::info!("{name}");
    let began = Instant::now();
    let trained = config.load()?.job().train(context)?.with_blanks(Blanks::KeepAll);
    let fit_s = began.elapsed().as_secs_f64();
    let row = |(set, logs): (String, Vec<String>)| {
        let evaluation = trained.evaluate(&[trained.read(&logs)?], measure, context)?;
        let Scores { model, linear, hold, .. } = &evaluation.sets[0];
        let [error, linear, hold] = [model, linear, hold].map(|score| figure(&score.groups[0]));
        let published = published.iter().find(|best| best.0 == set).map(|best| best.1);
        let findings = trained.findings().to_vec();
        Ok(Row { machine: name, set, unit, error, linear, hold, published, fit_s, findings })
    };
    tests.into_iter().map(row).collect()
}

pub fn run(Args { only, unedited }: Args, json: bool, context: &Context) -> Result<(), Error> {
    let mut all = Vec::new();
    for machine in if only.is_empty() { Machine::value_variants() } else { &only } {
        all.extend(rows(&machine.protocol(), unedited, context)?);
    }
    if json {
        return all.iter().try_for_each(print_json);
    }
    let header = ["machine", "set", "unit", "cotangent", "linear", "hold", "published", "fit, s"];
    let cells = all.iter().map(|row| {
        let names = [row.machine, &row.set, row.unit].map(String::from);
        let errors = [row.error, row.linear, row.hold].map(number);
        let rest = [row.published.map_or("-".into(), number), format!("{:.0}", row.fit_s)];
        [&names[..], &errors, &rest].concat()
    });
    let lines: Vec<_> = [header.map(String::from).to_vec()].into_iter().chain(cells).collect();
    print(table(&lines, 3))
}
