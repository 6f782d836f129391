use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cotangent_fuse::flatten;
use cotangent_train::{Refine, Session, TrainError, fit};
use serde_json::json;

use crate::{adam, simulated, untrained};

#[test]
fn a_job_that_is_stopped_again_and_again_ends_as_an_unbroken_one() {
    let (plant, split) = simulated("pendulum", 3, 80);
    let model = untrained(json!({"mlp": {"layers": 1, "width": 6}}), &plant, &split);
    let mut config = adam(60);
    (config.refine, config.refine_steps, config.batch) = (Refine::Auto, Some(14), Some(9));
    let job = |session: Session, directory: &tempfile::TempDir| {
        let mut session = session.with_metrics_in(directory.path().join("metrics.csv"));
        let first = fit(model.clone(), &split, &config, &mut session)?;
        Ok::<_, TrainError>(flatten(&fit(first.model, &split, &config, &mut session)?.model))
    };
    let (unbroken, broken) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let expected = job(Session::default().writing_to(unbroken.path(), "job"), &unbroken).unwrap();

    let (mut session, mut stops) = (Session::default().writing_to(broken.path(), "job"), 0);
    let found = loop {
        let (stop, mut steps) = (Arc::new(AtomicBool::new(false)), 0);
        let counted = session.stopped_by(stop.clone()).reporting_to(move |_| {
            steps += 1;
            stop.store(steps == 13, Ordering::Relaxed);
        });
        match job(counted, &broken) {
            Err(TrainError::Interrupted) => stops += 1,
            result => break result.unwrap(),
        }
        session = Session::default().resuming_from(broken.path(), "job").unwrap();
    };
    assert!(stops >= 12, "{stops}");
    assert_eq!(found, expected);
    let metrics =
        |directory: &tempfile::TempDir| fs::read(directory.path().join("metrics.csv")).unwrap();
    assert_eq!(metrics(&broken), metrics(&unbroken));

    let refusal =
        |job| Session::default().resuming_from(broken.path(), job).err().unwrap().to_string();
    assert!(refusal("other job").contains("another config"));
    let path = broken.path().join(Session::CHECKPOINT);
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() / 2]).unwrap();
    assert!(refusal("job").contains("damaged"));
}
