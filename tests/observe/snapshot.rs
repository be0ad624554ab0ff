//! The snapshot, and its table.

use std::time::{Duration, Instant};

use ebbpool::{Growth, OnFull, Pool, Queue, State};

use crate::support::*;

#[test]
fn it_has_the_settings_in_force() {
    watched(|| {
        let pool = sized(1, 3, Queue::Bounded(5)).name("db").growth(Growth::ThreadsFirst);
        let pool = pool.max_delayed(9).build().unwrap();
        pool.resize(2, 4).unwrap();
        pool.set_keep_alive(HOUR);
        pool.set_core_timeout(true);
        pool.set_on_full(OnFull::Reject).unwrap();
        pool.pause();
        let now = pool.share().snapshot();
        assert_eq!((&*now.name, now.state, now.paused), ("db", State::Running, true));
        assert_eq!((now.core_threads, now.max_threads, now.max_delayed), (2, 4, 9));
        assert_eq!((now.keep_alive, now.core_timeout), (HOUR, true));
        assert_eq!((now.queue, now.growth), (Queue::Bounded(5), Growth::ThreadsFirst));
        assert!(matches!(now.on_full, OnFull::Reject));
    });
}

#[test]
fn the_table_shows_a_pool_whose_every_worker_is_stuck() {
    watched(|| {
        let pool = sized(2, 2, Queue::Bounded(1)).name("db").build().unwrap();
        let gate = Gate::new();
        pool.task().name("query 7").execute(gate.hold()).unwrap();
        pool.execute(gate.hold()).unwrap();
        gate.reached_by(2);
        pool.execute(do_nothing).unwrap();
        pool.try_execute(do_nothing).unwrap_err();
        let submitter = blocked_submitter(&pool, |pool| pool.execute(do_nothing).unwrap());

        let mut snapshot = pool.snapshot();
        assert_eq!(snapshot.stats, pool.stats());
        for (thread, millis) in snapshot.threads.iter_mut().zip([61_500, 20]) {
            thread.task.as_mut().unwrap().running_for = Duration::from_millis(millis);
        }
        let table = "\
pool db: Running
  settings  core 2, max 2, QueueFirst, keep-alive 60s for spare threads
            queue Bounded(1), when full Block, max delayed 100000
  threads   2 now, 2 active, 2 at the most
  waiting   1 queued, 0 delayed, 1 blocked submitters
  ran       0 completed, 0 failed, 0 on callers, 0 panicked
  not run   1 rejected, 0 cancelled, 0 discarded, 0 expired

  thread   running for  task
  db-1           61.5s  query 7
  db-2          20.0ms  (unnamed)";
        assert_eq!(snapshot.to_string(), table);
        gate.open();
        submitter.join().unwrap();
    });
}

#[test]
fn a_thread_is_idle_once_its_handle_has_resolved() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        pool.task().name("over").submit(do_nothing).unwrap().join().unwrap();
        let snapshot = pool.snapshot();
        assert_eq!(snapshot.threads[0].task, None);
        assert!(snapshot.to_string().ends_with("(idle)"), "{snapshot}");
    });
}

#[test]
fn a_named_task_is_timed_exactly_even_after_a_flood() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        (0..2000).for_each(|_| pool.execute(do_nothing).unwrap());
        let (gate, submitted) = (Gate::new(), Instant::now());
        pool.task().name("stuck").execute(gate.hold()).unwrap();
        gate.reached_by(1);
        let running = Instant::now();
        until("time has passed with nobody looking", || running.elapsed() > BRIEF);
        let task = running_task(&pool);
        assert!(task.exact && (BRIEF..=submitted.elapsed()).contains(&task.running_for));
    });
}

#[test]
fn an_unnamed_task_after_a_flood_has_no_stale_name_and_is_never_understated() {
    watched(|| {
        let pool = sized(1, 1, Queue::Unbounded).build().unwrap();
        let (start, gate) = (occupy(&pool, 1), Gate::new());
        pool.task().name("earlier").execute(do_nothing).unwrap();
        (0..2000).for_each(|_| pool.execute(do_nothing).unwrap());
        pool.execute(gate.hold()).unwrap();
        start.open();
        gate.reached_by(1);
        let running = Instant::now();
        until("time has passed with nobody looking", || running.elapsed() > BRIEF);
        let task = running_task(&pool);
        assert_eq!(task.name, None);
        assert!(task.running_for >= BRIEF, "{task:?}");
    });
}

#[test]
fn a_task_can_see_itself() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let shared = pool.share();
        let seen = pool.task().name("me").submit(move || shared.snapshot()).unwrap();
        let task = seen.join().unwrap().threads.remove(0).task.unwrap();
        assert_eq!(task.name.as_deref(), Some("me"));
    });
}

#[test]
fn it_shows_what_holds_up_a_shutdown() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let gate = Gate::new();
        pool.task().name("deaf").execute(gate.hold()).unwrap();
        gate.reached_by(1);
        pool.shutdown_now();
        assert_eq!(running_task(&pool).name.as_deref(), Some("deaf"));
        gate.open();
        pool.wait_terminated();
        let end = pool.snapshot();
        assert_eq!((end.state, end.threads.len()), (State::Terminated, 0));
    });
}

#[test]
fn a_name_cannot_add_a_row_or_move_the_cursor() {
    watched(|| {
        let pool = Pool::single().name("a\nb").build().unwrap();
        let gate = Gate::new();
        pool.task().name("Zoë's\r\n\x1b[2J").execute(gate.hold()).unwrap();
        gate.reached_by(1);
        let table = pool.snapshot().to_string();
        assert!(table.starts_with(r"pool a\nb:"), "{table}");
        assert!(table.contains(r"  a\nb-1  "), "{table}");
        assert!(table.ends_with(r"Zoë's\r\n\u{1b}[2J"), "{table}");
    });
}

#[test]
fn a_worker_that_is_stuck_in_a_callback_is_not_shown_idle() {
    watched(|| {
        let (pool, task, callback) = (Pool::single().build().unwrap(), Gate::new(), Gate::new());
        let hold = callback.hold();
        pool.submit(task.hold()).unwrap().on_done(move |_| hold());
        task.open();
        callback.reached_by(1);
        assert!(pool.snapshot().threads[0].task.is_some());
        callback.open();
    });
}
