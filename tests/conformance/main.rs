//! Replays traces of the JDK's `ThreadPoolExecutor`, line for line. README.md has the format.

#![cfg(not(ebbpool_loom))]

mod replay;
#[path = "../support/mod.rs"]
mod support;
mod trace;

use std::sync::Arc;
use std::{env, fs};

use replay::replay;
use support::{BRIEF, PATIENCE, race, watched};

const CLASSIC: &str = include_str!("classic.trace");
const RANDOM: &str = include_str!("random.trace");

/// A replay mostly waits, so several run side by side.
const LANES: usize = 24;

/// Replays a trace, and returns how many scenarios it holds. Each has a watchdog of its own.
fn assert_matches(trace: &'static str) -> usize {
    let scenarios: Arc<[_]> = trace::parse(trace).unwrap().into();
    assert!(!scenarios.is_empty(), "the trace holds no scenario");

    race(LANES, |lane| {
        for index in (lane..scenarios.len()).step_by(LANES) {
            let scenarios = Arc::clone(&scenarios);
            watched(move || {
                replay(&scenarios[index], PATIENCE).unwrap_or_else(|error| panic!("{error:#}"));
            });
        }
    });
    scenarios.len()
}

#[test]
fn the_classic_scenarios_match_the_jdk() {
    assert_eq!(assert_matches(CLASSIC), 7);
}

#[test]
fn the_random_scenarios_match_the_jdk() {
    match env::var_os("EBBPOOL_TRACE") {
        None => assert_eq!(assert_matches(RANDOM), 120),
        Some(path) => {
            let trace = fs::read_to_string(&path)
                .unwrap_or_else(|error| panic!("cannot read EBBPOOL_TRACE={path:?}: {error}"));
            println!("{} scenarios of {path:?} match", assert_matches(trace.leak()));
        }
    }
}

#[test]
fn the_replay_notices_a_change_to_any_field() {
    watched(|| {
        for (right, wrong) in [
            ("accepted", "full"),
            ("state=running", "state=stop"),
            ("threads=1", "threads=2"),
            ("largest=1", "largest=2"),
            ("queued=0", "queued=1"),
            ("ran=0", "ran=1"),
            ("running=1", "running=2"),
            ("signalled=-", "signalled=1"),
        ] {
            let altered = CLASSIC.replacen(right, wrong, 1);
            let error = replay(&trace::parse(&altered).unwrap()[0], BRIEF).unwrap_err();
            let report = format!("{error:#}");
            assert!(report.contains("line 2") && report.contains(wrong), "{report}");
        }
    });
}
