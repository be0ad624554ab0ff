//! Fills the pool on purpose. Most tasks are so short that it would seldom be full when it is checked.

use std::sync::Arc;

use ebbpool::{Queue, SharedPool};

use crate::actor::{Actor, Held};
use crate::capacity::{Cause, KEY_CHECKS};
use crate::plan::{Move, one_in, some};
use crate::rig::Rig;
use crate::ticket::{IfFull, Script, Ticket, Work};

/// A longer queue is left to the floods.
const LONGEST_QUEUE: usize = 40;

impl Actor<'_> {
    /// Holds threads, or a key, with tasks that only a cancel ends. Then it submits until it is refused.
    pub fn fill(&mut self) {
        let key = (self.rig.plan.has_any(&[Move::Key]) && one_in(2)).then(|| self.any_key());
        let holders = if key.is_some() { 1 } else { some(3) };
        let holders: Vec<_> =
            (0..holders).map_while(|_| self.try_submit(key, Work::AwaitSignal)).collect();
        for _ in 0..some(6) {
            let Some(held) = self.try_submit(key, Work::Little) else { break };
            self.held.push(held);
        }
        self.rig.check_limits();
        // All are cancelled before any is waited for, since one may be queued behind another.
        for (handle, record) in &holders {
            self.ask_to_cancel(handle, record);
        }
        holders.into_iter().for_each(|held| self.collect(held));
    }

    fn try_submit(&self, key: Option<usize>, work: Work) -> Option<Held> {
        let (turn, task) = (key.map(|key| self.next_turn(key)), self.rig.pool().task());
        let script = Script { work, turn, if_full: IfFull::Fails, ..Script::default() };
        let (ticket, record) = Ticket::new(self.rig, script);
        let task = key.into_iter().fold(task, |task, key| task.key(key));
        self.rig.queue.before_submit(self.number);
        let held = (record.accepted(task.try_submit(|| ticket.run()))?, record);
        self.check_key_limit(&held, IfFull::Fails);
        Some(held)
    }
}

/// Checks that an idle pool, when it is paused, takes as many tasks as its limits say: no more, and no
/// fewer. So nothing that the round did has lost a slot, or made one up.
pub fn check_room_at_rest(rig: &Arc<Rig>) {
    let settings = rig.check_limits();
    let Queue::Bounded(capacity @ ..=LONGEST_QUEUE) = settings.queue else { return };
    let mut actor = Actor::new(rig, 0, 1);
    let key_limit = settings.max_queued_per_key.filter(|_| one_in(2));
    let key = key_limit.map(|_| actor.any_key());
    // A key's only task is always allowed.
    let room = key_limit.map_or(capacity, |limit| limit.clamp(1, capacity));

    rig.change(Cause::LostRoom, SharedPool::pause);
    rig.check_limits();
    let held: Vec<_> = (0..=room).map_while(|_| actor.try_submit(key, Work::Little)).collect();
    let (taken, full) = (held.len(), rig.check_limits());
    let least = if settings.max_wait.is_some() { 0 } else { room };
    assert!((least..=room).contains(&taken), "it took {taken} tasks, not {room}:\n{full}");
    assert_eq!(full.stats.queued, taken, "{full}");
    if key.is_some() {
        KEY_CHECKS.count(taken == room && room < capacity);
    }
    rig.change(Cause::LostRoom, SharedPool::resume);
    rig.queue.after_submits(actor.number);
    actor.held = held;
    actor.collect_all();
}
