//! Who is woken first. Only in a quiet process does "asleep" prove that a thread has taken its place.

use std::thread;

use ebbpool::{OnFull, Pool, SubmitErrorKind};

use crate::alone;
use crate::support::procfs::OsThread;
use crate::support::*;

#[test]
fn blocked_submitters_are_served_in_arrival_order() {
    alone(|| {
        let (pool, log) = (tiny(OnFull::Block).build().unwrap(), Log::new());
        let gate = fill(&pool);
        let submitters = [0, 1, 2, 3, 4, 5, 6, 7].map(|place| {
            let (pool, task) = (pool.share(), log.writer(place));
            blocked(move || match place % 3 {
                0 => pool.execute(task).unwrap(),
                1 => drop(pool.submit(task).unwrap()),
                _ => pool.execute_timeout(HOUR, task).unwrap(),
            })
        });
        gate.open();
        submitters.into_iter().for_each(|submitter| submitter.join().unwrap());
        pool.wait_idle();
        assert_eq!(log.items(), [0, 1, 2, 3, 4, 5, 6, 7]);
    });
}

#[test]
fn a_newcomer_does_not_overtake_a_blocked_submitter() {
    alone(|| {
        for _ in 0..5 {
            let (pool, log) = (tiny(OnFull::Block).build().unwrap(), Log::new());
            let gate = occupy(&pool, 1);
            let queued = pool.submit(|| ()).unwrap();
            let (shared, task) = (pool.share(), log.writer("waited"));
            let submitter = blocked(move || shared.execute(task).unwrap());

            queued.cancel();
            assert_eq!(refusal(pool.try_execute(|| ())), SubmitErrorKind::Full);
            gate.open();
            pool.execute(log.writer("newcomer")).unwrap();
            submitter.join().unwrap();
            pool.wait_idle();
            assert_eq!(log.items(), ["waited", "newcomer"]);
        }
    });
}

#[test]
fn the_most_recently_idle_thread_is_woken_first() {
    alone(|| {
        let pool = Pool::fixed(3).build().unwrap();
        let busy = [(); 3].map(|()| {
            let gate = Gate::new();
            let handle = pool.submit(gate.then(OsThread::current)).unwrap();
            gate.reached_by(1);
            (gate, handle)
        });
        let asleep = |worker: &OsThread| {
            until("the worker sleeps", || {
                (0..5).all(|_| {
                    thread::yield_now();
                    worker.is_asleep()
                })
            });
        };
        let [_, _, newest] = [2, 0, 1].map(|index| {
            let (gate, handle) = &busy[index];
            gate.open();
            let worker = handle.wait().unwrap();
            asleep(worker);
            worker
        });
        for _ in 0..5 {
            assert_eq!(&pool.submit(OsThread::current).unwrap().join().unwrap(), newest);
            asleep(newest);
        }
    });
}
