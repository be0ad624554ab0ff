//! Runs one test body on every row of a table.

use std::fmt::Debug;
use std::thread;

use super::{message, watched};

/// Runs all cases at the same time, each with its own watchdog, and lists every one that fails.
#[track_caller]
pub fn each_case<C: Debug + Send + 'static>(cases: impl IntoIterator<Item = C>, body: fn(C)) {
    let start = |case: C| {
        let name = format!("{case:?}");
        let builder = thread::Builder::new().name(name.clone());
        (name, builder.spawn(move || watched(move || body(case))).unwrap())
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
