//! Outages, hung calls, and tasks that never succeed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use ebbpool::Pool;

use crate::support::*;

const MS: Duration = Duration::from_millis(1);

/// It is at its best with 8 calls at once. With 26 or more, each is too slow for a timeout of 50 ms.
#[derive(Default)]
struct Server {
    calls: AtomicU32,
    is_down: AtomicBool,
    answered: AtomicU32,
}

impl Server {
    fn call(&self) {
        let calls = (self.calls.fetch_add(1, Relaxed) + 1).max(8);
        let time = if self.is_down.load(Relaxed) { HOUR } else { 5 * MS * calls * calls / 64 };
        if ebbpool::sleep(time).is_ok() {
            self.answered.fetch_add(1, Relaxed);
        }
        self.calls.fetch_sub(1, Relaxed);
    }

    fn answers(&self, calls: u32) {
        let before = self.answered.load(Relaxed);
        until("the server answers", || self.answered.load(Relaxed) >= before + calls);
    }
}

#[test]
fn calls_succeed_again_after_an_outage() {
    watched(|| {
        let (pool, server) = (Pool::auto(128).build().unwrap(), Arc::new(Server::default()));
        let (shared, called) = (pool.share(), Arc::clone(&server));
        let call = move || called.call();
        let caller =
            spawn_thread(
                move || while shared.task().timeout(50 * MS).execute(call.clone()).is_ok() {},
            );
        server.answers(500);
        server.is_down.store(true, Relaxed);
        sleep(1500 * MS);
        server.is_down.store(false, Relaxed);

        let before = pool.stats();
        server.answers(1000);
        // At its maximum the pool would fail 2,560 calls a second, for ever.
        assert!(pool.stats().failed - before.failed < 2000, "{}", pool.snapshot());
        pool.shutdown_now();
        caller.join().unwrap();
    });
}

#[test]
fn calls_that_hang_among_quick_ones_all_start() {
    watched(|| {
        let (pool, gate) = (Pool::auto(256).build().unwrap(), Gate::new());
        let quick = || pool.submit(|| sleep(2 * MS)).unwrap();
        (0..100).for_each(|_| quick().join().unwrap());
        for _ in 0..100 {
            pool.execute(gate.hold()).unwrap();
            (0..3).for_each(|_| drop(quick()));
            sleep(MS);
        }
        gate.reached_by(100);
        quick().join().unwrap();
        gate.open();
    });
}

#[test]
fn tasks_that_always_end_by_their_timeout_get_threads() {
    each_case([0, 200], |earlier_successes| {
        let (pool, polls) = (Pool::auto(64).build().unwrap(), Arc::new(Overlap::default()));
        (0..earlier_successes).for_each(|_| pool.submit(|| sleep(MS)).unwrap().join().unwrap());
        let mut next_poll = Instant::now();
        while pool.stats().failed < 200 {
            let polls = Arc::clone(&polls);
            pool.task()
                .timeout(200 * MS)
                .execute(move || _ = polls.during(|| ebbpool::sleep(HOUR)))
                .unwrap();
            // By the clock, so that the rate holds where a sleep lasts longer than it should.
            next_poll += 5 * MS;
            sleep(next_poll.saturating_duration_since(Instant::now()));
        }
        // The load needs 40 threads.
        assert!(polls.most() >= 30 && pool.stats().queued < 40, "{}", pool.snapshot());
    });
}

#[test]
fn calls_that_hang_after_a_spell_of_failures_all_start() {
    each_case([0, 200], |idle_ms| {
        let (pool, gate) = (Pool::auto(128).build().unwrap(), Gate::new());
        let calls: [fn(); 2] = [|| sleep(5 * MS), || (sleep(4 * MS), ebbpool::mark_failed()).1];
        for call in calls.into_iter().flat_map(|call| [call; 200]) {
            pool.execute(call).unwrap();
            sleep(MS);
        }
        sleep(idle_ms * MS);
        (0..40).for_each(|_| pool.execute(gate.hold()).unwrap());
        gate.reached_by(40);
        gate.open();
    });
}
