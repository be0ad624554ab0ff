//! One thread that uses the pool at random: the moves on plain tasks and on the settings.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use ebbpool::{CancelOutcome, Config, Executor, Job, JoinError, State, TaskHandle};

use crate::plan::{self, Move, Policy, moment, one_in, pick, some};
use crate::rig::Rig;
use crate::ticket::{Receipt, Record, Script, Ticket, Work};

/// Enough for a queue of several blocks, with holes in it.
const MOST_HELD: usize = 1500;

/// The number of an actor that is a task.
pub const INSIDE: usize = usize::MAX;

pub type Held = (TaskHandle<Receipt>, Arc<Record>);

pub struct Actor<'a> {
    pub rig: &'a Arc<Rig>,
    pub number: usize,
    pub held: Vec<Held>,
    /// Its delayed tasks that have no handle.
    pub executed: Vec<Arc<Record>>,
    /// The latest state that it has seen.
    state: State,
}

/// Too large and too aligned to be stored in a job.
#[repr(align(128))]
struct Bulky(Ticket);

impl Bulky {
    fn run(self) -> Receipt {
        self.0.run()
    }
}

/// A closure of 8 + `BYTES` bytes. A job stores one in three ways, which change at 24 and at 512.
fn padded<const BYTES: usize>(ticket: Ticket) -> impl FnOnce() + Send {
    let padding = [fastrand::u8(..); BYTES];
    move || {
        assert!(padding.iter().all(|&byte| byte == padding[0]), "a closure was overwritten");
        ticket.run().defuse();
    }
}

impl<'a> Actor<'a> {
    pub fn new(rig: &'a Arc<Rig>, number: usize) -> Self {
        Actor { rig, number, held: Vec::new(), executed: Vec::new(), state: State::Running }
    }

    pub fn make(&mut self, chosen: Move) {
        let (rig, pool) = (self.rig, self.rig.pool());
        match chosen {
            Move::Execute => (0..some(4)).for_each(|_| self.execute()),
            Move::Submit => (0..some(4)).for_each(|_| self.submit(Script::default())),
            Move::Collect => (0..some(3)).for_each(|_| self.with_any(Self::collect)),
            Move::Cancel => (0..some(5)).for_each(|_| self.with_any(Self::cancel)),
            Move::Interrupt => self.interrupt(),
            Move::Nest => self.submit(Script { work: Work::Subtasks, ..Script::default() }),
            Move::Inspect => self.inspect(),
            Move::WaitIdle => self.wait_idle(),
            Move::Linger => thread::sleep(moment()),
            Move::Resize => {
                let (core, max) = plan::random_size();
                rig.signs.thread_ceiling.fetch_max(max, Relaxed);
                _ = pool.resize(core, max);
            }
            Move::SetQueue => {
                let (queue, capacity) = plan::random_queue();
                rig.signs.queue_ceiling.fetch_max(capacity, Relaxed);
                _ = pool.set_queue(queue);
            }
            Move::SetPolicy => _ = pool.set_on_full(rig.on_full(Policy::random())),
            Move::SetKeepAlive if one_in(3) => pool.set_core_timeout(fastrand::bool()),
            Move::SetKeepAlive => pool.set_keep_alive(plan::random_keep_alive()),
            Move::Prestart => _ = pool.prestart(),
            Move::Scope => self.scope(),
            Move::Map => self.map(),
            Move::Group => self.group(),
            Move::Invoke => self.invoke(),
            Move::Async => self.submit_async(),
            Move::Run => self.run(),
            Move::SetKeyLimit => self.set_key_limit(),
            Move::SetSizing => {
                let (mut config, (auto_size, max_wait)) =
                    (Config::default(), plan::random_sizing());
                (config.auto_size, config.max_wait) = (Some(auto_size), Some(max_wait));
                // Turning it off is an error where the pool could then never grow.
                _ = pool.apply(&config);
            }
            Move::Prioritise | Move::Key | Move::Delay | Move::Expire | Move::TimeOut => {
                (0..some(3)).for_each(|_| self.schedule(chosen));
            }
            Move::Repeat => self.repeat(),
            Move::Pause => self.pause(),
        }
        while self.held.len() > MOST_HELD {
            self.with_any(Self::collect);
        }
    }

    /// What a task does with its own pool. It waits only for its own subtasks, so it cannot deadlock.
    pub fn play_subtasks(rig: &'a Arc<Rig>) {
        use Move::*;
        let mut actor = Actor::new(rig, INSIDE);
        for _ in 0..some(2) {
            actor
                .make(pick(&[Execute, Submit, Submit, Collect, Cancel, Scope, Map, Group, Invoke]));
        }
        if one_in(8) {
            _ = rig.pool().wait_idle_timeout(moment());
        }
        actor.collect_all();
    }

    pub fn collect_all(&mut self) {
        while let Some(held) = self.held.pop() {
            self.collect(held);
        }
    }

    fn with_any(&mut self, act: fn(&mut Self, Held)) {
        if !self.held.is_empty() {
            let held = self.held.swap_remove(fastrand::usize(..self.held.len()));
            act(self, held);
        }
    }

    fn execute(&self) {
        let pool = self.rig.pool();
        let (ticket, record) = Ticket::new(self.rig, Script::default());
        match fastrand::u8(..10) {
            0 => record.accepted(pool.try_execute(|| ticket.run().defuse())),
            1 => record.accepted(pool.execute_timeout(moment(), || ticket.run().defuse())),
            2 => record.accepted(pool.execute_job(Job::new(|| ticket.run().defuse()))),
            3 => {
                let bulky = Bulky(ticket);
                record.accepted(pool.execute(|| bulky.run().defuse()))
            }
            4 => record.accepted(pool.execute(padded::<17>(ticket))),
            5 => record.accepted(pool.execute(padded::<504>(ticket))),
            6 => record.accepted(pool.execute(padded::<505>(ticket))),
            _ => record.accepted(pool.execute(|| ticket.run().defuse())),
        };
    }

    fn submit(&mut self, script: Script) {
        let pool = self.rig.pool();
        let (ticket, record) = Ticket::new(self.rig, script);
        let handle = match fastrand::u8(..8) {
            0 => record.accepted(pool.try_submit(|| ticket.run())),
            1 => record.accepted(pool.submit_timeout(moment(), || ticket.run())),
            2 => {
                let bulky = Bulky(ticket);
                record.accepted(pool.submit(|| bulky.run()))
            }
            _ => record.accepted(pool.submit(|| ticket.run())),
        };
        self.held.extend(handle.zip(Some(record)));
    }

    /// Takes a result in one of the ways that there are, or lets it go.
    pub fn collect(&mut self, (handle, record): Held) {
        let check =
            |result: Result<&Receipt, JoinError>| record.check(result.map_err(|e| e.kind()));
        match fastrand::u8(..8) {
            0 => drop(handle),
            1 => check(handle.wait()),
            2 => handle.wait_timeout(moment()).into_iter().for_each(check),
            // A worker that awaits does not run the task itself, so it could wait for ever.
            3 if self.number != INSIDE => record.resolved(futures_executor::block_on(handle)),
            4 => {
                let rig = Arc::clone(self.rig);
                rig.ledger.alive.add(1);
                handle.on_done(move |result| {
                    record.resolved(result);
                    rig.ledger.alive.sub(1);
                    rig.misbehave();
                });
            }
            5 => record.resolved(handle.cancel_on_drop().join()),
            _ => record.resolved(handle.join()),
        }
    }

    pub fn cancel(&mut self, (handle, record): Held) {
        record.expect_cancel();
        if one_in(5) {
            self.rig.ledger.maybe_removed.add(1);
            return drop(handle.cancel_on_drop());
        }
        match handle.cancel() {
            CancelOutcome::Removed => {
                self.rig.ledger.removed.add(1);
                record.bar();
                assert!(handle.is_finished() && record.is_dropped());
            }
            CancelOutcome::Finished => assert!(handle.is_finished()),
            CancelOutcome::Signalled => {}
        }
        self.collect((handle, record));
    }

    /// Cancels a task that only the signal can end.
    fn interrupt(&mut self) {
        let nests = self.rig.plan.has_any(&[Move::Nest]) && one_in(2);
        let work = if nests { Work::PassOnSignal } else { Work::AwaitSignal };
        let script = Script { work, ..Script::default() };
        let (ticket, record) = Ticket::new(self.rig, script);
        if let Some(handle) = record.accepted(self.rig.pool().try_submit(|| ticket.run())) {
            _ = handle.wait_timeout(moment());
            self.cancel((handle, record));
        }
    }

    fn inspect(&mut self) {
        self.rig.check_limits();
        let snapshot = self.rig.pool().snapshot();
        assert_eq!(snapshot.threads.len(), snapshot.stats.threads);
        let bounds = snapshot.core_threads.max(1)..=snapshot.max_threads;
        assert!(bounds.contains(&snapshot.thread_limit), "{snapshot}");
        assert!(snapshot.state >= self.state, "from {:?} back to {:?}", self.state, snapshot.state);
        self.state = snapshot.state;
    }

    fn wait_idle(&mut self) {
        let pool = self.rig.pool();
        match fastrand::u8(..4) {
            0 => pool.wait_idle(),
            1 => futures_executor::block_on(pool.wait_idle_async()),
            _ if pool.wait_idle_timeout(moment()) => {}
            _ => return,
        }
        for (handle, record) in &self.held {
            assert!(handle.is_finished() || record.is_delayed(), "idle with a task outstanding");
        }
        for record in self.executed.drain(..) {
            assert!(
                record.is_dropped() || !record.is_sure_to_run(),
                "idle before a delayed `execute`"
            );
        }
    }
}
