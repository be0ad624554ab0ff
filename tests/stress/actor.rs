//! One thread that uses the pool at random: the moves on plain tasks and on the settings.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use ebbpool::{CancelOutcome, Config, Executor, Job, JoinError, Queue, State, TaskHandle};

use crate::capacity::Cause;
use crate::plan::{self, Move, Policy, moment, one_in, pick, some};
use crate::rig::Rig;
use crate::ticket::{IfFull, Receipt, Record, Script, Ticket, Work};

/// Enough for a queue of several blocks, with holes in it.
const MOST_HELD: usize = 1500;

const POINTER: usize = size_of::<Ticket>();

/// The number of an actor that is a task.
pub const INSIDE: usize = usize::MAX;

pub type Held = (TaskHandle<Receipt>, Arc<Record>);

pub struct Actor<'a> {
    pub rig: &'a Arc<Rig>,
    pub number: usize,
    pub held: Vec<Held>,
    /// Its delayed tasks that have no handle.
    pub executed: Vec<Arc<Record>>,
    /// How rarely it checks the limits after a submit.
    checks_one_in: u32,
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

/// A closure of a pointer and `BYTES` bytes. A job stores one in three ways, which change at 24 and at 512.
fn padded<const BYTES: usize>(ticket: Ticket) -> impl FnOnce() + Send {
    let padding = [fastrand::u8(..); BYTES];
    move || {
        assert!(padding.iter().all(|&byte| byte == padding[0]), "a closure was overwritten");
        ticket.run().defuse();
    }
}

/// In each choice of a way to submit, 0 only tries and 1 waits for a time.
pub fn if_full(way: u8) -> IfFull {
    match way {
        0 => IfFull::Fails,
        1 => IfFull::MayWait,
        _ => IfFull::FollowsPolicy,
    }
}

impl<'a> Actor<'a> {
    pub fn new(rig: &'a Arc<Rig>, number: usize, checks_one_in: u32) -> Self {
        let (held, executed) = Default::default();
        Actor { rig, number, held, executed, checks_one_in, state: State::Running }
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
                _ = rig.change(Cause::LostRoom, |pool| pool.resize(core, max));
            }
            Move::SetQueue => {
                let queue = plan::random_queue();
                _ = rig.change(Cause::NewQueue(queue), |pool| pool.set_queue(queue));
            }
            Move::SetPolicy => self.set_policy(),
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
                _ = rig.change(Cause::NewQueue(Queue::Unbounded), |pool| pool.apply(&config));
            }
            Move::Prioritise | Move::Key | Move::Delay | Move::Expire | Move::TimeOut => {
                (0..some(3)).for_each(|_| self.schedule(chosen));
            }
            Move::Repeat => self.repeat(),
            Move::Pause => self.pause(),
            Move::Fill => self.fill(),
        }
        while self.held.len() > MOST_HELD {
            self.with_any(Self::collect);
        }
    }

    /// What a task does with its own pool. It waits only for its own subtasks, so it cannot deadlock.
    pub fn play_subtasks(rig: &'a Arc<Rig>) {
        use Move::*;
        let mut actor = Actor::new(rig, INSIDE, 8);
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

    /// Call it after each submit, when the queue is at its longest.
    pub fn after_submit(&self) {
        if self.number != INSIDE {
            self.rig.queue.before_submit(self.number);
        }
        if one_in(self.checks_one_in) {
            self.rig.check_limits();
        }
    }

    /// One actor at a time, so that the test knows which policy the pool is left with.
    fn set_policy(&self) {
        let (rig, policy) = (self.rig, Policy::random());
        let Ok(_only_setter) = rig.signs.setting_policy.try_lock() else { return };
        let discards_oldest = policy == Policy::DiscardOldest;
        rig.change(Cause::LostRoom, |pool| {
            let before = rig.signs.discards_oldest.fetch_or(discards_oldest, Relaxed);
            let is_set = pool.set_on_full(rig.on_full(policy)).is_ok();
            rig.signs.discards_oldest.store(if is_set { discards_oldest } else { before }, Relaxed);
        });
    }

    fn execute(&self) {
        let (pool, way) = (self.rig.pool(), fastrand::u8(..10));
        let (ticket, record) =
            Ticket::new(self.rig, Script { if_full: if_full(way), ..Script::default() });
        match way {
            0 => record.accepted(pool.try_execute(|| ticket.run().defuse())),
            1 => record.accepted(pool.execute_timeout(moment(), || ticket.run().defuse())),
            2 => record.accepted(pool.execute_job(Job::new(|| ticket.run().defuse()))),
            3 => {
                let bulky = Bulky(ticket);
                record.accepted(pool.execute(|| bulky.run().defuse()))
            }
            4 => record.accepted(pool.execute(padded::<{ 25 - POINTER }>(ticket))),
            5 => record.accepted(pool.execute(padded::<{ 512 - POINTER }>(ticket))),
            6 => record.accepted(pool.execute(padded::<{ 513 - POINTER }>(ticket))),
            _ => record.accepted(pool.execute(|| ticket.run().defuse())),
        };
        self.after_submit();
    }

    fn submit(&mut self, script: Script) {
        let (pool, way) = (self.rig.pool(), fastrand::u8(..8));
        let (ticket, record) = Ticket::new(self.rig, Script { if_full: if_full(way), ..script });
        let handle = match way {
            0 => record.accepted(pool.try_submit(|| ticket.run())),
            1 => record.accepted(pool.submit_timeout(moment(), || ticket.run())),
            2 => {
                let bulky = Bulky(ticket);
                record.accepted(pool.submit(|| bulky.run()))
            }
            _ => record.accepted(pool.submit(|| ticket.run())),
        };
        self.held.extend(handle.zip(Some(record)));
        self.after_submit();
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
        if one_in(5) {
            record.expect_cancel();
            self.rig.ledger.maybe_removed.add(1);
            return drop(handle.cancel_on_drop());
        }
        self.ask_to_cancel(&handle, &record);
        self.collect((handle, record));
    }

    pub fn ask_to_cancel(&self, handle: &TaskHandle<Receipt>, record: &Record) {
        record.expect_cancel();
        match handle.cancel() {
            CancelOutcome::Removed => {
                self.rig.ledger.removed.add(1);
                record.bar();
                assert!(handle.is_finished() && record.is_dropped());
            }
            CancelOutcome::Finished => assert!(handle.is_finished()),
            CancelOutcome::Signalled => {}
        }
    }

    /// Cancels a task that only the signal can end.
    fn interrupt(&mut self) {
        let nests = self.rig.plan.has_any(&[Move::Nest]) && one_in(2);
        let work = if nests { Work::PassOnSignal } else { Work::AwaitSignal };
        let script = Script { work, if_full: IfFull::Fails, ..Script::default() };
        let (ticket, record) = Ticket::new(self.rig, script);
        if let Some(handle) = record.accepted(self.rig.pool().try_submit(|| ticket.run())) {
            _ = handle.wait_timeout(moment());
            self.cancel((handle, record));
        }
    }

    fn inspect(&mut self) {
        let snapshot = self.rig.check_limits();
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
