//! Who is woken first. Only in a quiet process does "asleep" prove that a thread has taken its place.

use std::thread;

use ebbpool::Pool;

use crate::support::procfs::OsThread;
use crate::support::*;

#[test]
fn the_most_recently_idle_thread_is_woken_first() {
    in_child(|| {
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
