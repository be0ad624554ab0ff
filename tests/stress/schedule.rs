//! The moves that say when a task runs: priority, key, delay, expiry, timeout, period and pause.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use ebbpool::{CancelOutcome, JoinErrorKind, Priority, SharedPool, TaskBuilder};

use crate::actor::{Actor, Held, if_full};
use crate::capacity::{Cause, KEY_CHECKS};
use crate::ledger::Count;
use crate::plan::{Move, moment, one_in, pick, some};
use crate::rig::Signs;
use crate::round::MOST_ACTORS;
use crate::support::HOUR;
use crate::ticket::{IfFull, Script, Ticket, Work};

/// How many of its tasks an actor looks through for those of one key.
const RECENT_TASKS: usize = 32;

#[derive(Debug, Default)]
pub struct KeyWatch {
    is_running: AtomicBool,
    issued: Count,
    /// For each actor, the serial of its last task to start. Only its own submits have a known order.
    latest: [AtomicU64; MOST_ACTORS],
}

/// A task's place among those of its key.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    key: usize,
    actor: usize,
    /// A delayed task has none, since it takes its place as it falls due.
    serial: Option<u64>,
}

impl Turn {
    pub fn begin(&self, signs: &Signs) {
        let watch = &signs.keys[self.key];
        assert!(!watch.is_running.swap(true, Release), "two tasks of one key overlap");
        if let Some(serial) = self.serial {
            let latest = watch.latest[self.actor].swap(serial, Relaxed);
            assert!(latest < serial, "task {serial} of a key ran after task {latest}");
        }
    }

    pub fn end(&self, signs: &Signs) {
        signs.keys[self.key].is_running.store(false, Relaxed);
    }
}

impl<'a> Actor<'a> {
    pub fn any_key(&self) -> usize {
        fastrand::usize(..self.rig.signs.keys.len())
    }

    pub fn next_turn(&self, key: usize) -> Turn {
        Turn { key, actor: self.number, serial: Some(self.rig.signs.keys[key].issued.add(1)) }
    }

    /// A task with the `main` option, and perhaps with others that the plan has.
    pub fn describe_task(&self, main: Move) -> (TaskBuilder<'a>, Script) {
        let rig = self.rig;
        let has = |option| option == main || (one_in(3) && rig.plan.has_any(&[option]));
        let (mut task, mut script) = (rig.pool().task(), Script::default());
        if one_in(4) {
            task = task.name("named");
        }
        if has(Move::Prioritise) {
            task = task.priority(pick(&[Priority::Low, Priority::Normal, Priority::High]));
        }
        if has(Move::Delay) || main == Move::Repeat {
            let delay = moment();
            script.not_before = Some(Instant::now() + delay);
            task = task.delay(delay);
        }
        if has(Move::Key) {
            let key = self.any_key();
            let turn = self.next_turn(key);
            let serial = turn.serial.filter(|_| script.not_before.is_none());
            script.turn = Some(Turn { serial, ..turn });
            task = task.key(key);
        }
        if has(Move::Expire) {
            task = task.expires_in(*script.expires_in.insert(moment()));
        }
        if has(Move::TimeOut) {
            task = task.timeout(*script.timeout.insert(moment()));
            script.work = pick(&[Work::Little, Work::Little, Work::AwaitSignal]);
        } else if has(Move::Nest) && one_in(4) {
            script.work = Work::Subtasks;
        }
        (task, script)
    }

    pub fn schedule(&mut self, main: Move) {
        let (mut task, mut script) = self.describe_task(main);
        let is_distant = main == Move::Delay && one_in(4);
        if is_distant {
            script.not_before = Some(Instant::now() + HOUR);
            task = task.delay(HOUR);
        }
        let must_run = script.not_before.is_some() && !is_distant && one_in(2);
        let way = fastrand::u8(..6);
        let if_full = if way == 2 { IfFull::MayWait } else { if_full(way) };
        let (ticket, record) = Ticket::new(self.rig, Script { must_run, if_full, ..script });
        let run = || ticket.run();
        if must_run {
            let answer = record.accepted(task.execute(|| run().defuse()));
            return self.executed.extend(answer.map(|()| record));
        }
        let handle = record.accepted(match way {
            0 => task.try_submit(run),
            1 => task.submit_timeout(moment(), run),
            2 => futures_executor::block_on(task.submit_async(run)),
            _ => task.submit(run),
        });
        match handle.zip(Some(record)) {
            Some(held) if is_distant => self.cancel(held),
            Some(held) => {
                self.check_key_limit(&held, if_full);
                self.held.push(held);
            }
            None => {}
        }
        self.after_submit();
    }

    /// Checks `max_queued_per_key` for a task that has just been accepted. If it is still queued, so
    /// were the earlier tasks of its key that are now. One task of the key may have had a thread.
    pub fn check_key_limit(&self, new: &Held, if_full: IfFull) {
        let (rig, Some(turn)) = (self.rig, new.1.turn()) else { return };
        let is_queued = |(handle, record): &Held| !handle.is_finished() && !record.has_started();
        let has_key = |(_, record): &&Held| record.turn().is_some_and(|own| own.key == turn.key);
        // Read first, so that a task is not counted both as running and as queued.
        let running = usize::from(rig.signs.keys[turn.key].is_running.load(Acquire));
        let recent = self.held.iter().rev().take(RECENT_TASKS);
        let ahead = running + recent.filter(has_key).filter(|held| is_queued(held)).count();
        if !is_queued(new) || (ahead == 0 && rig.plan.max_queued_per_key != Some(0)) {
            return;
        }
        let may_change = rig.plan.has_any(&[Move::SetKeyLimit]);
        let limit = match may_change {
            true => rig.pool().snapshot().max_queued_per_key,
            false => rig.plan.max_queued_per_key,
        };
        // `DiscardOldest` puts the new task in the place of an old one, even above the limit.
        let is_excused = match if_full {
            IfFull::Fails => may_change && rig.queue.may_be_overtaken(self.number),
            _ => rig.signs.discards_oldest.load(Relaxed) || rig.queue.may_be_overtaken(self.number),
        };
        if let Some(limit) = limit.filter(|_| !is_excused) {
            assert!(
                ahead <= limit,
                "a task was accepted behind {ahead} of its key, with a limit of {limit}"
            );
            KEY_CHECKS.count(ahead == limit);
        }
    }

    /// Lets a periodic task run a few times, and cancels it.
    pub fn repeat(&self) {
        let (task, script) = self.describe_task(Move::Repeat);
        let (ticket, record) = Ticket::new(self.rig, Script { repeats: true, ..script });
        let (beat, beats) = mpsc::channel();
        let tick = move || {
            _ = beat.send(());
            ticket.tick();
        };
        let answer = match fastrand::bool() {
            true => task.at_fixed_rate(moment(), tick),
            false => task.with_fixed_delay(moment(), tick),
        };
        let Some(handle) = record.accepted(answer) else { return };
        beats.iter().take(some(2) - 1).for_each(drop);
        record.expect_cancel();
        let outcome = handle.cancel();
        let kind = handle.join().unwrap_err().kind();
        match outcome {
            CancelOutcome::Removed => _ = self.rig.ledger.removed.add(1),
            // Otherwise an expiry or a shutdown came just before the cancel, and the pool counts that.
            CancelOutcome::Signalled if kind == JoinErrorKind::Cancelled => {
                _ = self.rig.ledger.withdrawn.add(1)
            }
            CancelOutcome::Signalled | CancelOutcome::Finished => {}
        }
        record.check_failure(kind);
    }

    /// Pauses for a moment. A task that is made meanwhile checks that it starts only afterwards.
    pub fn pause(&mut self) {
        let (rig, pool) = (self.rig, self.rig.pool());
        let Ok(_only_pauser) = rig.signs.pausing.try_lock() else { return };
        rig.change(Cause::LostRoom, SharedPool::pause);
        rig.signs.pauses.add(1);
        let expires_in = rig.plan.has_any(&[Move::Expire]).then(moment);
        let script = Script { expires_in, if_full: IfFull::Fails, ..Script::default() };
        let (ticket, record) = Ticket::new(rig, script);
        let task = expires_in.into_iter().fold(pool.task(), TaskBuilder::expires_in);
        match record.accepted(task.try_submit(|| ticket.run())) {
            // No worker will touch it, so this returns only if the timer works.
            Some(handle) if expires_in.is_some() => record.resolved(handle.join()),
            handle => {
                self.held.extend(handle.zip(Some(record)));
                thread::sleep(moment());
            }
        }
        rig.signs.pauses.add(1);
        rig.change(Cause::LostRoom, SharedPool::resume);
    }
}
