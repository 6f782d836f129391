//! Truncated and mutated files give a result or an error, and never a panic or a huge allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

use cotangent_dataset::{DataConfig, inspect, propose};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;
use crate::{autopilots, robots};

/// Notes the largest block that any test has asked for.
struct Watched;

static LARGEST: AtomicUsize = AtomicUsize::new(0);

#[allow(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: every call goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.fetch_max(layout.size(), Ordering::Relaxed);
        // SAFETY: the caller keeps `alloc`'s contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps `dealloc`'s contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn samples() -> Vec<Vec<u8>> {
    let mut files: Vec<_> =
        std::fs::read_dir(fixtures()).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension != "py"));
    files.sort();
    let short = |count| {
        swing_with("", count, |k, [t, q, v, u]| format!("{},{t:.2},{q:.2},{v:.2},{u:.1}", k / 20))
    };
    let texts = [
        format!("run,t,theta,omega,tau\n{}", short(40)),
        format!("run,t,theta,omega,tau\n{}", short(3)),
        format!("Title\nrate: 50 Hz\n,,a,,b\nrun,t,theta,omega,tau\n,s,rad,rad/s,Nm\n{}", short(9))
            .replace(',', ";")
            .replace('.', ","),
        format!("# run t theta omega tau\n{}", short(9).replace(',', " ")),
        "t,0,1e-1,2e-1,3e-1,4e-1\ntheta,1,2,3,4,5\nomega,1,1,1,1,1\ntau,0,0,1,1,0\n".into(),
        lines("time,theta,omega,tau,qw,qx,qy,qz\n", 12, |k| {
            format!("2024-01-01T00:00:{k:02}Z,{k},1,\"0\",1,0,0,0")
        }),
    ];
    let texts = texts.into_iter().map(String::into_bytes).cycle().take(18);
    files.iter().map(|path| std::fs::read(path).unwrap()).chain(texts).collect()
}

fn recordings() -> Vec<Vec<u8>> {
    let names = "arm_plain.bag arm_bz2.bag arm_lz4.bag arm_cdr.mcap arm_ros1.mcap arm_json.mcap \
                 rover.mcap arm/arm_2.db3 arm.h5 records.h5 swing.mat";
    let files =
        names.split(' ').map(|name| std::fs::read(fixtures().join("robots").join(name)).unwrap());
    files.chain([autopilots::ulog(true, true), autopilots::ardupilot()]).collect()
}

#[derive(Clone, Debug)]
enum Damage {
    Cut(Index),
    Set(Index, u8),
    Overwrite(Index, &'static [u8]),
    Insert(Index, &'static [u8]),
    Remove(Index, usize),
}

fn damage() -> impl Strategy<Value = Damage> {
    const TOKENS: &[&[u8]] = &[
        b"\n",
        b"\r",
        b",",
        b";",
        b"\t",
        b" ",
        b"\"",
        b"#",
        b"-",
        b"e300",
        b"e-300",
        b"e9",
        b"nan",
        b"99999999999999999999",
        b"\xff\xff\xff\x7f",
        b"\0\0\0\0",
        b"\xff\xff\xff\xff",
        "é°".as_bytes(),
        b"[",
        b"(",
    ];
    let (at, token) = (any::<Index>, || prop::sample::select(TOKENS));
    prop_oneof![
        1 => at().prop_map(Damage::Cut),
        3 => (at(), any::<u8>()).prop_map(|(at, byte)| Damage::Set(at, byte)),
        3 => (at(), token()).prop_map(|(at, token)| Damage::Overwrite(at, token)),
        2 => (at(), token()).prop_map(|(at, token)| Damage::Insert(at, token)),
        1 => (at(), 1..30_usize).prop_map(|(at, count)| Damage::Remove(at, count)),
    ]
}

fn apply(bytes: &mut Vec<u8>, damage: &Damage) {
    let len = bytes.len();
    let (at, removed, added) = match damage {
        Damage::Cut(at) => (at, len, &[][..]),
        Damage::Set(at, byte) => (at, 1, std::slice::from_ref(byte)),
        Damage::Overwrite(at, token) => (at, token.len(), *token),
        Damage::Insert(at, token) => (at, 0, *token),
        Damage::Remove(at, count) => (at, *count, &[][..]),
    };
    let start = at.index(len + 1);
    bytes.splice(start..len.min(start + removed), added.iter().copied());
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, cases: Config::default().cases * 6, ..Config::default() })]

    #[test]
    fn damaged_files_are_read_or_refused(sample in any::<Index>(), damages in prop::collection::vec(damage(), 1..4)) {
        static SAMPLES: std::sync::LazyLock<Vec<Vec<u8>>> = std::sync::LazyLock::new(samples);
        let mut bytes = sample.get(&SAMPLES).clone();
        damages.iter().for_each(|damage| apply(&mut bytes, damage));
        let (_folder, log) = saved(&bytes);
        if inspect(&log, &DataConfig::default()).map(|summary| summary.to_string()).is_ok() {
            drop(propose(&[log], &DataConfig::default()));
        }
        for run in pendulum(&bytes, "").iter().flat_map(|dataset| &dataset.runs) {
            prop_assert!((0..run.len()).all(|k| run.state(k).iter().chain(run.ports(k)).all(|v| v.is_finite())));
        }
        prop_assert!(LARGEST.swap(0, Ordering::Relaxed) < 256 << 20);
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_recordings_are_read_or_refused(sample in any::<Index>(), damages in prop::collection::vec(damage(), 1..4)) {
        static SAMPLES: std::sync::LazyLock<Vec<Vec<u8>>> = std::sync::LazyLock::new(recordings);
        let mut bytes = sample.get(&SAMPLES).clone();
        damages.iter().for_each(|damage| apply(&mut bytes, damage));
        let (_folder, log) = saved(&bytes);
        if inspect(&log, &DataConfig::default()).map(|summary| summary.to_string()).is_ok() {
            drop(propose(&[log], &DataConfig::default()));
        }
        for run in fit(&bytes, robots::ARM).iter().flat_map(|(_, dataset)| &dataset.runs) {
            prop_assert!((0..run.len()).all(|k| run.state(k).iter().chain(run.ports(k)).all(|v| v.is_finite())));
        }
        prop_assert!(LARGEST.swap(0, Ordering::Relaxed) < 256 << 20);
    }
}
