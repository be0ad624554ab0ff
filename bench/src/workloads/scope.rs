//! Scopes, whose tasks each write to a place that they borrow from the caller.

use std::iter::Zip;
use std::ops::Range;
use std::slice::IterMut;

use crate::pools::{Ebbpool, Pool, Rayon};
use crate::steps::setup::{default_pool, usual_pool};
use crate::steps::timing::{cost_per_item, timed};
use crate::tally;
use crate::workload::{EBBPOOL, Sample, Workload};

/// Each task's id, and the place where it must leave it.
type Places<'a> = Zip<Range<u64>, IterMut<'a, u64>>;

pub fn workloads() -> Vec<Workload> {
    let workload = |name, about, tasks| {
        Workload::per_task(name, about)
            .entry(EBBPOOL, move || measure(default_pool(), tasks, ebbpool))
            .entry(Rayon::NAME, move || measure(usual_pool(), tasks, rayon_on_worker))
            .entry("rayon-in-place", move || measure(usual_pool(), tasks, rayon_in_place))
    };
    vec![
        workload("scope-many", "a scope of 1,000 tasks that borrow", 1000),
        workload("scope-few", "a scope of 8 tasks that borrow", 8),
    ]
}

fn measure<P>(pool: P, tasks: u64, scope: fn(&P, Places)) -> Sample {
    let mut places = vec![0; tasks as usize];
    cost_per_item(tasks, || {
        let ids = tally::new_ids(tasks);
        let time = timed(|| scope(&pool, ids.clone().zip(&mut places)));
        assert!(ids.eq(places.iter().copied()), "the scope ended before its tasks");
        time
    })
}

fn ebbpool(pool: &Ebbpool, places: Places) {
    pool.0.scope(|scope| {
        for (id, place) in places {
            scope.execute(move || *place = tally::record(id)).expect("the pool is running");
        }
    });
}

/// The body moves to a worker, which spawns into its own deque.
fn rayon_on_worker(pool: &Rayon, places: Places) {
    pool.0.scope(|scope| spawn_all(scope, places));
}

/// The body stays on the caller, as it does in ebbpool.
fn rayon_in_place(pool: &Rayon, places: Places) {
    pool.0.in_place_scope(|scope| spawn_all(scope, places));
}

fn spawn_all<'scope>(scope: &rayon::Scope<'scope>, places: Places<'scope>) {
    for (id, place) in places {
        scope.spawn(move |_| *place = tally::record(id));
    }
}
