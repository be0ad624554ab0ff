//! Scopes, whose tasks each write to a place that they borrow from the caller.

use std::iter::Zip;
use std::ops::Range;
use std::slice::IterMut;
use std::time::{Duration, Instant};

use super::steps::{nanos_per_task, repeat_for, started};
use super::{Workload, scaled};
use crate::pools::{Ebbpool, Pool, Rayon};
use crate::runner::Sample;
use crate::tally;
use crate::target::Target;

const SPAN: Duration = Duration::from_millis(50);

/// Each task's id, and the place where it must leave it.
type Places<'a> = Zip<Range<u64>, IterMut<'a, u64>>;

pub fn workloads() -> Vec<Workload> {
    let workload = |name, tasks| {
        Workload::new(name, format!("a scope of {tasks} tasks that borrow"))
            .metric("ns a task", &[Target::NO_WORSE])
            .entry(Ebbpool::NAME, move || measure(tasks, ebbpool))
            .entry(Rayon::NAME, move || measure(tasks, rayon_on_worker))
            .entry("rayon-in-place", move || measure(tasks, rayon_in_place))
    };
    vec![workload("scope-many", 1000), workload("scope-few", 8)]
}

fn measure<P: Pool>(tasks: u64, scope: fn(&P, Places)) -> Sample {
    let pool = started(P::unbounded, scaled(2));
    let mut places = vec![0; tasks as usize];
    let mut pass = || {
        let ids = tally::draw(tasks);
        let start = Instant::now();
        scope(&pool, ids.clone().zip(&mut places));
        let time = start.elapsed();
        assert!(ids.eq(places.iter().copied()), "the scope ended before its tasks");
        time
    };
    repeat_for(SPAN / 10, &mut pass);
    vec![nanos_per_task(&repeat_for(SPAN, pass), tasks)]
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
