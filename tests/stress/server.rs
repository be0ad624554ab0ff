//! What a server does: `run`, `close`, a limit for each key, and a value for each worker.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};
use std::thread::{self, ThreadId};
use std::time::Duration;

use ebbpool::{Config, JoinErrorKind, RunError, RunErrorKind, State, WorkerLocal};
use futures_executor::block_on;

use crate::actor::Actor;
use crate::capacity::Cause;
use crate::compose::FaultyWaker;
use crate::plan::{Move, moment, one_in, random_key_limit};
use crate::rig::Rig;
use crate::ticket::{IfFull, Receipt, Record, Script, Ticket, Work, run_or_drop};

impl Actor<'_> {
    /// Awaits a `run`, or polls it and then drops it, as when a client leaves.
    pub fn run(&self) {
        let (task, mut script) = one_in(2)
            .then(|| self.describe_task(Move::Run))
            .map_or((None, Script::default()), |(task, script)| (Some(task), script));
        script.if_full = IfFull::MayBeQueued;
        let gives_up = one_in(2);
        // Only the drop can end such a task.
        if gives_up && one_in(2) {
            script.work = Work::AwaitSignal;
        }
        let (ticket, record) = Ticket::new(self.rig, script);
        let mut future: Pin<Box<dyn Future<Output = _>>> = match task {
            Some(task) => Box::pin(task.run(|| ticket.run())),
            None => Box::pin(self.rig.pool().run(|| ticket.run())),
        };
        if !gives_up {
            return self.check_run(&record, block_on(future));
        }
        let waker = Waker::from(Arc::new(FaultyWaker(Arc::clone(self.rig))));
        for _ in 0..fastrand::u8(1..=2) {
            if let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return self.check_run(&record, result);
            }
            thread::sleep(moment());
        }
        record.expect_cancel();
        if !record.has_started() {
            self.rig.ledger.maybe_removed.add(1);
            self.rig.ledger.maybe_unoffered.add(1);
        }
        drop(future);
    }

    fn check_run(&self, record: &Record, result: Result<Receipt, RunError>) {
        let ledger = &self.rig.ledger;
        let kind = match result.map_err(|error| error.kind()) {
            Ok(receipt) => return record.resolved(Ok(receipt)),
            Err(RunErrorKind::Full) => {
                ledger.refused.add(1);
                assert!(record.is_dropped(), "a refused `run` kept its closure");
                return record.bar();
            }
            Err(RunErrorKind::Shutdown) => JoinErrorKind::Shutdown,
            Err(RunErrorKind::Spawn) => JoinErrorKind::Spawn,
            Err(RunErrorKind::Panicked) => JoinErrorKind::Panicked,
            Err(RunErrorKind::Discarded) => JoinErrorKind::Discarded,
            Err(RunErrorKind::Expired) => JoinErrorKind::Expired,
            Err(kind) => panic!("{kind:?} has no cause"),
        };
        let may_be_refusal = matches!(kind, JoinErrorKind::Shutdown | JoinErrorKind::Spawn);
        ledger.maybe_refused.add(usize::from(may_be_refusal));
        record.check_failure(kind);
    }

    pub fn set_key_limit(&self) {
        let mut config = Config::default();
        config.max_queued_per_key = Some(random_key_limit());
        self.rig.change(Cause::LostRoom, |pool| pool.apply(&config)).unwrap();
    }
}

pub fn close(rig: &Rig, limit: Duration) {
    let pool = rig.pool();
    match if one_in(2) { pool.close(limit) } else { block_on(pool.close_async(limit)) } {
        Ok(()) => assert_eq!(pool.state(), State::Terminated),
        Err(unfinished) => {
            assert!(rig.signs.stopping.load(Relaxed), "{unfinished}");
            assert!(pool.state() >= State::Stop, "{unfinished}");
            let jobs = unfinished.into_jobs();
            rig.ledger.returned.add(jobs.len());
            jobs.into_iter().for_each(run_or_drop);
        }
    }
}

thread_local!(static VALUES: Cell<usize> = const { Cell::new(0) });

/// It knows the thread that made it.
struct Value(ThreadId);

impl Drop for Value {
    fn drop(&mut self) {
        assert_eq!(self.0, thread::current().id(), "a value was dropped on another thread");
        VALUES.set(VALUES.get() - 1);
    }
}

pub struct Locals(WorkerLocal<Value, ()>);

impl Default for Locals {
    fn default() -> Self {
        Locals(WorkerLocal::new(|| {
            if one_in(4) {
                return Err(());
            }
            VALUES.set(VALUES.get() + 1);
            Ok(Value(thread::current().id()))
        }))
    }
}

impl Locals {
    /// Does `work` while it holds this thread's value, so that subtasks nest their uses.
    pub fn around(&self, work: impl Fn()) {
        let brief = one_in(50).then(Locals::default);
        let local = &brief.as_ref().unwrap_or(self).0;
        let done = local.with(|value| {
            assert_eq!(value.0, thread::current().id(), "a value went to another thread");
            work();
            match fastrand::u8(..40) {
                0 => local.reset(),
                1 => local.reset_all(),
                _ => {}
            }
            Ok(())
        });
        done.unwrap_or_else(|()| work());
    }

    pub fn check_none_is_left() {
        assert_eq!(VALUES.get(), 0, "values outlived their worker");
    }
}
