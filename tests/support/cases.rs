//! Runs one test body on every row of a table.

use std::fmt::Debug;
use std::thread;

use super::{Body, message, watched};

/// Runs all cases at the same time, each with its own watchdog, and lists every one that fails.
#[track_caller]
pub fn each_case<C: Debug + Send + 'static>(cases: impl IntoIterator<Item = C>, body: fn(C)) {
    let mut bodies: Vec<(String, Body)> = Vec::new();
    for case in cases {
        bodies.push((format!("{case:?}"), Box::new(move || body(case))));
    }
    run_all(bodies);
}

#[track_caller]
fn run_all(cases: Vec<(String, Body)>) {
    let start = |(name, body): (String, Body)| {
        let builder = thread::Builder::new().name(name.clone());
        (name, builder.spawn(move || watched(body)).unwrap())
    };
    let runs: Vec<_> = cases.into_iter().map(start).collect();
    let total = runs.len();
    let mut failures = Vec::new();
    for (name, run) in runs {
        if let Err(panic) = run.join() {
            failures.push(format!("{name}: {}", message(&*panic)));
        }
    }
    assert!(total > 0, "there are no cases");
    assert!(
        failures.is_empty(),
        "{} of {total} cases failed:\n{}",
        failures.len(),
        failures.join("\n")
    );
}

/// Every item of `left` with every item of `right`.
pub fn pairs<A: Clone, B: Clone>(
    left: impl IntoIterator<Item = A>,
    right: impl IntoIterator<Item = B>,
) -> Vec<(A, B)> {
    let right: Vec<B> = right.into_iter().collect();
    left.into_iter().flat_map(|a| right.iter().map(move |b| (a.clone(), b.clone()))).collect()
}
