//! A round of tenants whose share changes while they submit, beside a map that stops at an error.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use ebbpool::{JoinErrorKind, OnFull, Pool, Priority, Queue, SharedPool, State};

use crate::plan::{one_in, pick, some};
use crate::support::{config_with, until};

const WIDEST: usize = 4;

#[derive(Default)]
struct Counts {
    running: [AtomicUsize; 3],
    ran: AtomicUsize,
}

pub fn play() {
    let threads = fastrand::usize(1..12);
    let builder = if one_in(3) { Pool::auto(threads) } else { Pool::fixed(threads) };
    let builder = builder.queue(Queue::Bounded(some(4))).max_running_per_key(2);
    let pool =
        builder.on_full(if one_in(2) { OnFull::Block } else { OnFull::Reject }).build().unwrap();
    let counts = Arc::new(Counts::default());
    let results: usize = thread::scope(|scope| {
        let actors = [(); 3].map(|()| scope.spawn(|| act(&pool, &counts)));
        map_until_error(&pool);
        actors.into_iter().map(|actor| actor.join().unwrap()).sum()
    });
    let shared = pool.share();
    pool.detach();
    until("the detached pool has ended", || shared.state() == State::Terminated);
    shared.wait_terminated();
    assert_eq!(
        counts.ran.load(SeqCst),
        results,
        "tasks ran with no result, or the other way round"
    );
}

/// Returns how many of its tasks gave a result.
fn act(pool: &SharedPool, counts: &Arc<Counts>) -> usize {
    let mut handles = Vec::new();
    for _ in 0..some(8) {
        let (tenant, counts, shared) = (fastrand::usize(..3), Arc::clone(counts), pool.share());
        let work = move || {
            assert!(
                counts.running[tenant].fetch_add(1, SeqCst) < WIDEST,
                "a tenant passed its share"
            );
            thread::yield_now();
            counts.running[tenant].fetch_sub(1, SeqCst);
            if one_in(4) {
                _ = shared.task().key(tenant).spawn(ebbpool::mark_failed).join();
            }
            counts.ran.fetch_add(1, SeqCst);
        };
        let task = pool.task().key(tenant).priority(pick(&[
            Priority::Low,
            Priority::Normal,
            Priority::High,
        ]));
        handles.extend(if one_in(2) { Some(task.spawn(work)) } else { task.submit(work).ok() });
        match fastrand::u8(..10) {
            0 => pool
                .apply(&config_with(|config| {
                    config.max_running_per_key = Some(fastrand::usize(2..=WIDEST))
                }))
                .unwrap(),
            1 => _ = fastrand::choice(&handles).map(|handle| handle.cancel()),
            _ => {}
        }
    }
    let has_cause = |error: &ebbpool::JoinError| {
        assert!(matches!(error.kind(), JoinErrorKind::Full | JoinErrorKind::Cancelled), "{error}")
    };
    handles.into_iter().filter_map(|handle| handle.join().inspect_err(has_cause).ok()).count()
}

fn map_until_error(pool: &SharedPool) {
    let (bad, running) = (some(6), AtomicUsize::new(0));
    let work = |item| {
        running.fetch_add(1, SeqCst);
        thread::yield_now();
        running.fetch_sub(1, SeqCst);
        if item >= bad { Err(std::io::Error::other(format!("{item}"))) } else { Ok(item) }
    };
    let mapped = pool.try_scope(|scope| {
        let results = scope
            .try_map(0.., work)
            .stop_on_error()
            .map(|result| result.map_err(|error| error.to_string()));
        assert!(results.eq((0..bad).map(Ok).chain([Err(format!("{bad}"))])));
        assert_eq!(running.load(SeqCst), 0);
    });
    mapped.unwrap();
}
