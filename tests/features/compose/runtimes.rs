//! The same async programs on tokio and on the executor of `futures`.

use ebbpool::{JoinErrorKind, OnFull, Pool, Priority, Queue, State};

use crate::support::*;

fn on_tokio<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(future)
}

fn on_both<F: Future<Output = ()> + Send + 'static>(program: fn() -> F) {
    watched(move || {
        // `spawn` also proves that the futures are `Send`.
        on_tokio(async { tokio::spawn(program()).await.unwrap() });
        futures_executor::block_on(program());
    });
}

#[test]
fn results_and_panics_are_awaited() {
    on_both(|| async {
        let pool = Pool::new();
        assert_eq!(pool.submit(returning(7)).unwrap().await.unwrap(), 7);
        let handle = pool.submit_async(panicking::<()>("awaited")).await.unwrap();
        assert_eq!(message(&*handle.await.unwrap_err().into_panic().unwrap()), "planned: awaited");
    });
}

#[test]
fn more_tasks_than_fit_pass_through_every_shape_of_pool() {
    on_both(|| async {
        for builder in every_shape() {
            let (pool, mut handles) =
                (builder.on_full(OnFull::Reject).build().unwrap(), Vec::new());
            for n in 0..100 {
                handles.push(pool.submit_async(returning(n)).await.unwrap());
            }
            pool.wait_idle_async().await;
            assert_eq!(totals(&pool), Totals { completed: 100, ..NONE });
            for (n, handle) in handles.into_iter().enumerate() {
                assert_eq!(handle.await.unwrap(), n);
            }
            pool.shutdown();
            pool.wait_terminated_async().await;
            assert_eq!(pool.state(), State::Terminated);
        }
    });
}

#[test]
fn scheduled_tasks_are_submitted_and_awaited() {
    on_both(|| async {
        let pool = Pool::new();
        let task = pool.task().key("mail").priority(Priority::High).delay(BRIEF).timeout(HOUR);
        assert_eq!(task.submit_async(returning(7)).await.unwrap().await.unwrap(), 7);
        let distant = pool.task().delay(HOUR).submit_async(returning(7)).await.unwrap();
        pool.shutdown();
        assert_eq!(failure(distant.await), JoinErrorKind::Shutdown);
    });
}

#[test]
fn a_full_pool_leaves_the_thread_of_the_runtime_free() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let gate = fill(&pool);
        let (handle, ()) = on_tokio(async {
            tokio::join!(biased; pool.submit_async(returning(7)), async { gate.open() })
        });
        assert_eq!(handle.unwrap().join().unwrap(), 7);
    });
}

#[test]
fn a_submit_that_tokio_times_out_leaves_the_line() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let gate = fill(&pool);
        let submit = async { tokio::time::timeout(BRIEF, pool.submit_async(do_nothing)).await };
        assert!(on_tokio(submit).is_err());
        assert_eq!(pool.stats().blocked, 0);
        gate.open();
        pool.wait_idle();
        assert_eq!(totals(&pool), Totals { completed: 2, ..NONE });
    });
}

#[test]
fn aborting_some_of_many_waiting_submitters_strands_none_of_the_others() {
    each_case([Queue::HandOff, Queue::Bounded(1), Queue::Bounded(4)], |queue| {
        let pool = Pool::fixed(2).queue(queue).build().unwrap();
        let gate = occupy(&pool, 2);
        while pool.try_execute(do_nothing).is_ok() {}

        on_tokio(async {
            let spawn = |n| {
                let pool = pool.share();
                tokio::spawn(async move { pool.submit_async(returning(n)).await.unwrap().await })
            };
            let (aborted, kept): (Vec<_>, Vec<_>) = (0..100).map(|n| (spawn(n), spawn(n))).unzip();
            while pool.stats().blocked < 200 {
                tokio::task::yield_now().await;
            }

            // The runtime's only thread is here, so the first of them get room that they never use.
            gate.open();
            pool.wait_idle();
            aborted.iter().for_each(|submitter| submitter.abort());
            for (n, (aborted, kept)) in aborted.into_iter().zip(kept).enumerate() {
                assert!(aborted.await.unwrap_err().is_cancelled());
                assert_eq!(kept.await.unwrap().unwrap(), n);
            }
        });
        assert_eq!(pool.stats().blocked, 0);
    });
}
