//! The thread factory, and threads that cannot be started.

use std::error::Error;
use std::io;
use std::thread::{self, JoinHandle};

use ebbpool::{
    Builder, JoinErrorKind, OnFull, Pool, Queue, SharedPool, State, SubmitErrorKind, Worker,
};

use crate::support::*;

const OS_ERROR: i32 = 11;

type Spawned = io::Result<JoinHandle<()>>;

fn spawn(worker: Worker) -> Spawned {
    thread::Builder::new().name(worker.name().to_owned()).spawn(move || worker.run())
}

fn refuse() -> Spawned {
    Err(io::Error::from_raw_os_error(OS_ERROR))
}

/// Builds a pool whose factory is told which call this is, from 1. Also returns the count of calls.
fn scripted(
    builder: Builder,
    factory: impl Fn(usize, Worker) -> Spawned + Send + Sync + 'static,
) -> (Pool, Counter) {
    let calls = Counter::new();
    let counter = calls.clone();
    (builder.thread_factory(move |worker| factory(counter.bump(), worker)).build().unwrap(), calls)
}

/// A pool that can start one thread, and never another.
fn one_thread_only(builder: Builder) -> (Pool, Counter) {
    scripted(builder, |call, worker| if call == 1 { spawn(worker) } else { refuse() })
}

/// The first thread comes from each of the first three steps of a submit.
fn each_way_to_start() -> [Builder; 3] {
    [Pool::fixed(2), sized(0, 2, Queue::Bounded(4)), Pool::cached(2)]
}

fn os_error(error: &dyn Error) -> Option<i32> {
    error.source()?.downcast_ref::<io::Error>()?.raw_os_error()
}

#[test]
fn the_factory_makes_every_thread_and_is_told_its_name() {
    watched(|| {
        let (pool, calls) = scripted(Pool::fixed(2).name("mail"), |_, worker| {
            thread::Builder::new().name(format!("my {}", worker.name())).spawn(move || worker.run())
        });
        assert_eq!(calls.get(), 0);
        let names = [(); 2].map(|()| pool.submit(thread_name).unwrap().join().unwrap());
        assert_eq!(names, ["my mail-1", "my mail-2"]);
        assert_eq!(calls.get(), 2);
    });
}

#[test]
fn drop_waits_for_what_the_factory_does_after_the_worker() {
    watched(|| {
        let afterwards = Gate::new();
        let hold = afterwards.hold();
        let (pool, _) = scripted(Pool::single(), move |_, worker| {
            let hold = hold.clone();
            thread::Builder::new().spawn(move || {
                worker.run();
                hold();
            })
        });
        still_works(&pool);
        let dropper = blocked(move || drop(pool));
        afterwards.reached_by(1);
        stays("drop waits", || !dropper.is_finished());
        afterwards.open();
        dropper.join().unwrap();
    });
}

#[test]
fn a_factory_that_fails_three_times_gives_three_spawn_errors_and_then_recovers() {
    watched(|| {
        for panics in [false, true] {
            for builder in each_way_to_start() {
                let (pool, calls) = scripted(builder, move |call, worker| match call {
                    1..=3 if panics => planned_panic("factory"),
                    1..=3 => refuse(),
                    _ => spawn(worker),
                });
                for attempt in 1..=3 {
                    let error = pool.submit(returning(7)).unwrap_err();
                    assert_eq!(error.kind(), SubmitErrorKind::Spawn);
                    assert!(error.source().is_some());
                    assert_eq!(error.into_inner()(), 7);
                    assert_eq!((calls.get(), shape(&pool)), (attempt, (0, 0)));
                }
                stays("nobody retries", || calls.get() == 3);
                assert_eq!(pool.stats().largest_threads, 0);
                still_works(&pool);
                assert_eq!(totals(&pool), Totals { completed: 1, rejected: 3, ..NONE });
            }
        }
    });
}

#[test]
fn with_no_thread_at_all_every_policy_fails_with_the_os_error() {
    watched(|| {
        for policy in every_policy() {
            let (pool, _) = scripted(tiny(policy), |_, _| refuse());
            let error = pool.execute(do_nothing).unwrap_err();
            assert_eq!((error.kind(), os_error(&error)), (SubmitErrorKind::Spawn, Some(OS_ERROR)));
            assert_eq!(refusal(pool.try_submit(do_nothing)), SubmitErrorKind::Spawn);
            assert_eq!(refusal(pool.execute_timeout(HOUR, do_nothing)), SubmitErrorKind::Spawn);
            assert_eq!(outcomes(pool.invoke_all([|| (); 2])), [Err(JoinErrorKind::Spawn); 2]);
            pool.wait_idle();
        }
    });
}

#[test]
fn with_other_threads_a_failed_start_queues_the_task_and_then_the_policy_decides() {
    watched(|| {
        let (pool, _) = one_thread_only(sized(2, 3, Queue::Bounded(1)).on_full(OnFull::Reject));
        let gate = occupy(&pool, 1);
        let queued = pool.submit(thread_name).unwrap();
        assert_eq!(shape(&pool), (1, 1));
        assert_eq!(refusal(pool.execute(do_nothing)), SubmitErrorKind::Full);
        pool.set_on_full(OnFull::CallerRuns).unwrap();
        assert_eq!(pool.submit(thread_id).unwrap().join().unwrap(), thread_id());
        gate.open();
        assert_eq!(queued.join().unwrap(), "ebbpool-1");
    });
}

#[test]
fn a_failed_start_hands_the_task_to_an_idle_thread() {
    watched(|| {
        for queue in [Queue::Bounded(1), Queue::HandOff] {
            let (pool, _) = one_thread_only(sized(2, 2, queue).on_full(OnFull::Reject));
            for _ in 0..20 {
                assert_eq!(pool.submit(thread_name).unwrap().join().unwrap(), "ebbpool-1");
            }
        }
    });
}

#[test]
fn a_submitter_blocked_after_a_failed_start_waits_without_spinning() {
    watched(|| {
        let (pool, calls) = one_thread_only(Pool::cached(4));
        let (gate, shared) = (occupy(&pool, 1), pool.share());
        let submitter = blocked(move || shared.submit(returning(7)).unwrap());
        stays("the factory is left alone", || calls.get() < 10);
        gate.open();
        assert_eq!(submitter.join().unwrap().join().unwrap(), 7);
    });
}

#[test]
fn a_worker_that_waits_for_a_group_after_a_failed_start_waits_without_spinning() {
    watched(|| {
        let two_threads = |call, worker| if call <= 2 { spawn(worker) } else { refuse() };
        let (pool, calls) = scripted(Pool::fixed(3), two_threads);
        let (shared, gate, waits) = (pool.share(), Gate::new(), Counter::new());
        let (hold, begin_wait) = (gate.hold(), waits.bumper());
        let parent = pool.submit(move || {
            // The second member waits for the first, while another task lacks a thread.
            let mut group = shared.group().limit(1);
            group.submit(hold).unwrap();
            group.submit(do_nothing).unwrap();
            shared.execute(do_nothing).unwrap();
            begin_wait();
            group.count()
        });
        until("the parent waits", || waits.get() == 1);
        stays("the factory is called only a few times", || calls.get() < 20);
        gate.open();
        assert_eq!(parent.unwrap().join().unwrap(), 2);
    });
}

#[test]
fn with_auto_size_a_worker_runs_its_subtasks_when_no_thread_can_start() {
    fn nest(pool: &SharedPool, depth: usize) -> usize {
        let (mut group, shared) = (pool.group(), pool.share());
        group.submit(move || if depth == 1 { 1 } else { 1 + nest(&shared, depth - 1) }).unwrap();
        group.next().unwrap().unwrap()
    }
    each_case(["the factory fails", "the thread drops its worker"], |failure| {
        let four_threads = move |call, worker| match failure {
            _ if call <= 4 => spawn(worker),
            "the factory fails" => refuse(),
            _ => thread::Builder::new().spawn(move || drop(worker)),
        };
        let (pool, calls) = scripted(Pool::auto(64), four_threads);
        let shared = pool.share();
        assert_eq!(pool.submit(move || nest(&shared, 8)).unwrap().join().unwrap(), 8);
        assert!(calls.get() < 200, "the factory was called {} times", calls.get());
    });
}

#[test]
fn a_failed_start_in_one_wait_for_a_group_does_not_stop_a_start_in_the_next() {
    watched(|| {
        let fails_once = |call, worker| if call == 2 { refuse() } else { spawn(worker) };
        let (pool, _) = scripted(sized(1, 8, Queue::Bounded(8)), fails_once);
        let mut group = pool.group();
        let parent = pool.submit(move || {
            [(); 2].map(|()| {
                group.submit(thread_id).unwrap();
                group.next().unwrap().unwrap() == thread_id()
            })
        });
        assert_eq!(parent.unwrap().join().unwrap(), [true, false]);
    });
}

#[test]
fn pools_that_join_each_other_go_on_after_a_failed_start() {
    watched(|| {
        let pools = [(); 2].map(|()| one_thread_only(Pool::fixed(2)).0);
        let gate = Gate::new();
        let joiners = [(0, 1), (1, 0)].map(|(own, other)| {
            let other = pools[other].share();
            pools[own]
                .submit(gate.then(move || other.submit(returning(7)).unwrap().join().unwrap()))
        });
        gate.open();
        assert_eq!(joiners.map(|joiner| joiner.unwrap().join().unwrap()), [7, 7]);
    });
}

#[test]
fn tasks_queued_behind_a_failed_start_resolve_to_spawn() {
    watched(|| {
        for core in [0, 1] {
            let starting = Gate::new();
            let hold = starting.hold();
            let (pool, _) = scripted(sized(core, 1, Queue::Bounded(4)), move |_, _| {
                hold();
                refuse()
            });
            let shared = pool.share();
            let starter = spawn_thread(move || refusal(shared.execute(do_nothing)));
            starting.reached_by(1);
            let behind = [(); 2].map(|()| pool.submit(do_nothing).unwrap());
            starting.open();
            assert_eq!(starter.join().unwrap(), SubmitErrorKind::Spawn);
            for handle in behind {
                let error = handle.join().unwrap_err();
                assert_eq!(
                    (error.kind(), os_error(&error)),
                    (JoinErrorKind::Spawn, Some(OS_ERROR))
                );
            }
            pool.wait_idle();
            assert_eq!(shape(&pool), (0, 0));
        }
    });
}

/// A one-thread pool whose first start is held at the gate, and fails when that opens.
fn failing_slowly(queue: Queue) -> (Pool, Gate) {
    let starting = Gate::new();
    let hold = starting.hold();
    let (pool, _) = scripted(sized(1, 1, queue), move |call, worker| {
        hold();
        if call == 1 { refuse() } else { spawn(worker) }
    });
    let shared = pool.share();
    spawn_thread(move || drop(shared.execute(do_nothing)));
    starting.reached_by(1);
    (pool, starting)
}

#[test]
fn a_task_without_a_handle_is_not_lost_behind_a_failed_start() {
    watched(|| {
        let ((pool, starting), ran) = (failing_slowly(Queue::Bounded(4)), Counter::new());
        pool.execute(ran.bumper()).unwrap();
        starting.open();
        drop(pool);
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn a_submitter_blocked_behind_a_failed_start_tries_again() {
    watched(|| {
        let (pool, starting) = failing_slowly(Queue::HandOff);
        let shared = pool.share();
        let submitter = blocked(move || shared.submit(returning(7)).unwrap());
        starting.open();
        assert_eq!(submitter.join().unwrap().join().unwrap(), 7);
    });
}

#[test]
fn a_pool_shut_down_during_a_failing_start_terminates() {
    watched(|| {
        for stop in super::shutdown::EITHER_WAY {
            let (pool, starting) = failing_slowly(Queue::Bounded(4));
            let behind = pool.submit(do_nothing).unwrap();
            stop(&pool);
            starting.open();
            pool.wait_terminated();
            assert!(behind.is_finished());
        }
    });
}

#[test]
fn a_worker_dropped_inside_the_factory_is_a_failed_start() {
    watched(|| {
        for builder in each_way_to_start() {
            let (pool, _) = scripted(builder, |call, worker| {
                if call == 1 { thread::Builder::new().spawn(do_nothing) } else { spawn(worker) }
            });
            match pool.submit(do_nothing) {
                Ok(handle) => assert_eq!(failure(handle.join()), JoinErrorKind::Spawn),
                Err(error) => assert_eq!(error.kind(), SubmitErrorKind::Spawn),
            }
            assert_eq!(shape(&pool), (0, 0));
            still_works(&pool);
        }
    });
}

#[test]
fn tasks_behind_a_worker_that_its_thread_drops_resolve_to_spawn() {
    watched(|| {
        let starting = Gate::new();
        let hold = starting.hold();
        let (pool, _) = scripted(Pool::single(), move |call, worker| {
            if call > 1 {
                return spawn(worker);
            }
            let hold = hold.clone();
            thread::Builder::new().spawn(move || {
                let _worker = worker;
                hold();
                planned_panic("before the worker runs")
            })
        });
        let handles = [(); 3].map(|()| pool.submit(do_nothing).unwrap());
        starting.open();
        assert_eq!(handles.map(|handle| failure(handle.join())), [JoinErrorKind::Spawn; 3]);
        assert_eq!(shape(&pool), (0, 0));
        still_works(&pool);
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!(pool.state(), State::Terminated);
    });
}

#[test]
fn prestart_counts_only_the_threads_that_started() {
    watched(|| {
        let (pool, _) = one_thread_only(Pool::fixed(4));
        assert_eq!([pool.prestart(), pool.prestart()], [1, 0]);
        assert_eq!(pool.stats().threads, 1);
    });
}

#[test]
fn raising_core_when_no_thread_can_start_keeps_the_queue() {
    watched(|| {
        let (pool, _) = one_thread_only(Pool::single());
        let gate = occupy(&pool, 1);
        let queued = [1, 2, 3].map(|n| pool.submit(returning(n)).unwrap());
        pool.resize(4, 4).unwrap();
        assert_eq!(shape(&pool), (1, 3));
        gate.open();
        assert_eq!(queued.map(|handle| handle.join().unwrap()), [1, 2, 3]);
    });
}

#[test]
fn with_an_unreliable_factory_every_task_runs_or_says_why_not() {
    watched(|| {
        let builder = sized(0, 3, Queue::Bounded(2)).keep_alive(std::time::Duration::ZERO);
        let (pool, _) =
            scripted(builder, |call, worker| if call % 3 == 0 { spawn(worker) } else { refuse() });
        let ran = Counter::new();
        let succeeded = race(3, |_| {
            let attempt = |_: &usize| match pool.submit(ran.bumper()) {
                Ok(handle) => handle
                    .join()
                    .inspect_err(|error| assert_eq!(error.kind(), JoinErrorKind::Spawn))
                    .is_ok(),
                Err(error) => {
                    assert_eq!(error.kind(), SubmitErrorKind::Spawn);
                    false
                }
            };
            (0..400).filter(attempt).count()
        });
        settles_at(&pool, 0);
        assert!(ran.get() > 0);
        assert_eq!(succeeded.iter().sum::<usize>(), ran.get());
    });
}

#[test]
fn a_pool_shut_down_during_a_slow_start_waits_for_that_thread() {
    watched(|| {
        let (starting, ended, ran) = (Gate::new(), Counter::new(), Counter::new());
        let (hold, note) = (starting.hold(), ended.bumper());
        // The thread exists before the factory has returned its handle.
        let (pool, _) = scripted(Pool::single(), move |_, worker| {
            let note = note.clone();
            let thread = thread::Builder::new().spawn(move || {
                at_thread_exit(note);
                worker.run();
            });
            hold();
            thread
        });
        let (shared, task) = (pool.share(), ran.bumper());
        let starter = spawn_thread(move || shared.execute(task).is_ok());
        starting.reached_by(1);
        pool.shutdown();
        starting.open();
        pool.wait_terminated();
        assert_eq!(ended.get(), 1);
        assert_eq!(ran.get(), usize::from(starter.join().unwrap()));
    });
}

#[test]
fn a_task_without_a_handle_is_not_lost_even_if_no_thread_ever_starts() {
    watched(|| {
        let (starting, ran) = (Gate::new(), Counter::new());
        let hold = starting.hold();
        let (pool, _) = scripted(Pool::single(), move |_, _| {
            hold();
            refuse()
        });
        let shared = pool.share();
        let starter = spawn_thread(move || refusal(shared.execute(do_nothing)));
        starting.reached_by(1);
        pool.execute(ran.bumper()).unwrap();
        starting.open();
        assert_eq!(starter.join().unwrap(), SubmitErrorKind::Spawn);
        drop(pool);
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn the_factory_is_told_the_stack_size_if_there_is_one() {
    watched(|| {
        let sizes = Log::new();
        for builder in [Pool::single(), Pool::single().stack_size(1 << 20)] {
            let sizes = sizes.clone();
            let (pool, _) = scripted(builder, move |_, worker| {
                sizes.push(worker.stack_size());
                spawn(worker)
            });
            still_works(&pool);
        }
        assert_eq!(sizes.items(), [None, Some(1 << 20)]);
    });
}

#[test]
fn a_submitter_in_a_slow_factory_does_not_hold_up_the_line() {
    watched(|| {
        let (slow, turn) = (Gate::new(), Gate::new());
        let hold = slow.hold();
        let (pool, _) = scripted(sized(1, 1, Queue::HandOff), move |call, worker| {
            if call == 2 {
                hold();
            }
            spawn(worker)
        });
        let (_busy, slow) = (occupy(&pool, 1), slow);
        let (shared, await_turn) = (pool.share(), turn.hold());
        let first = spawn_thread(move || {
            let submit = Polled::pending(shared.submit_async(returning(1)));
            await_turn();
            submit.finish().unwrap()
        });
        turn.reached_by(1);
        let second = Polled::pending(pool.submit_async(returning(2)));
        pool.resize(1, 3).unwrap();
        turn.open();
        slow.reached_by(1);
        assert_eq!(second.finish().unwrap().join().unwrap(), 2);
        slow.open();
        assert_eq!(first.join().unwrap().join().unwrap(), 1);
    });
}

#[test]
fn only_an_untimed_wait_runs_the_tasks_that_can_get_no_thread() {
    watched(|| {
        let ((pool, _), ran) = (scripted(Pool::single(), |_, _| refuse()), Counter::new());
        pool.pause();
        pool.execute(ran.bumper()).unwrap();
        pool.task().name("named").execute(ran.bumper()).unwrap();
        pool.resume();
        assert!(!pool.wait_idle_timeout(BRIEF));
        assert_eq!(ran.get(), 0);
        pool.wait_idle();
        assert_eq!(ran.get(), 2);
    });
}

#[test]
fn a_timed_wait_tries_again_to_start_a_thread_for_the_tasks_that_have_none() {
    watched(|| {
        let mended = Counter::new();
        let seen = mended.clone();
        let (pool, _) =
            scripted(
                Pool::single(),
                move |_, worker| if seen.get() > 0 { spawn(worker) } else { refuse() },
            );
        pool.pause();
        pool.execute(do_nothing).unwrap();
        pool.resume();
        mended.bump();
        assert!(pool.wait_idle_timeout(PATIENCE));
    });
}

#[test]
fn the_task_of_a_thread_that_drops_its_worker_gets_another_while_the_rest_are_busy() {
    watched(|| {
        let deserting = Gate::new();
        let hold = deserting.hold();
        let (pool, _) = scripted(Pool::fixed(2), move |call, worker| {
            let hold = hold.clone();
            thread::Builder::new().spawn(move || if call == 2 { hold() } else { worker.run() })
        });
        let _busy = occupy(&pool, 1);
        let handle = pool.submit(do_nothing).unwrap();
        deserting.open();
        until("the task has ended", || handle.is_finished());
        handle.join().unwrap();
    });
}

#[test]
fn submitters_whose_starts_fail_do_not_wake_each_other_and_keep_their_order() {
    watched(|| {
        let (pool, _) = one_thread_only(Pool::cached(4));
        let gate = occupy(&pool, 1);
        let [mut first, mut second] =
            [(); 2].map(|()| Polled::pending(pool.submit_async(do_nothing)));
        assert!(!first.is_woken());
        assert!(first.poll().is_pending());
        gate.open();
        pool.wait_idle();
        assert!(second.poll().is_pending());
        first.finish().unwrap().join().unwrap();
    });
}

#[test]
fn a_joining_worker_runs_a_child_whose_thread_drops_its_worker() {
    watched(|| {
        let (deserting, joining) = (Gate::new(), Counter::new());
        let (hold, note) = (deserting.hold(), joining.bumper());
        let (pool, _) = scripted(Pool::fixed(2), move |call, worker| {
            let hold = hold.clone();
            let desert = move |_unrun: Worker| hold();
            match call {
                1 => spawn(worker),
                2 => thread::Builder::new().spawn(move || desert(worker)),
                _ => refuse(),
            }
        });
        let (shared, deserting) = (pool.share(), deserting);
        let parent = pool.submit(move || {
            let child = shared.submit(returning(7)).unwrap();
            note();
            child.join().unwrap()
        });
        until("the parent joins", || joining.get() == 1);
        stays("the child waits", || pool.stats().completed == 0);
        deserting.open();
        assert_eq!(parent.unwrap().join().unwrap(), 7);
    });
}
