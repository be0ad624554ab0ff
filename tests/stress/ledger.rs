//! What the tasks and their submitters counted, and the audit against what the pool counted.
//!
//! The test's atomics add no ordering between tasks, which could hide a race. Only the checks of the
//! limits acquire anything.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fmt, mem};

use ebbpool::Stats;

#[derive(Default)]
pub struct Count(AtomicU64);

impl Count {
    pub const fn new() -> Count {
        Count(AtomicU64::new(0))
    }

    /// Returns the new count.
    pub fn add(&self, amount: usize) -> u64 {
        self.0.fetch_add(amount as u64, Relaxed) + amount as u64
    }

    pub fn sub(&self, amount: usize) {
        let before = self.0.fetch_sub(amount as u64, Relaxed);
        assert!(before >= amount as u64, "something ended twice");
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    fn take(&self) -> u64 {
        self.0.swap(0, Relaxed)
    }
}

impl fmt::Debug for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

#[derive(Debug, Default)]
pub struct Ledger {
    /// Closures, results and callbacks that have not been dropped.
    pub alive: Count,
    pub submitted: Count,
    /// Runs on a worker or under `CallerRuns`, and how many were of periodic tasks or panicked.
    pub runs: Count,
    pub ticks: Count,
    pub panics: Count,
    /// Closures that came back in a `SubmitError`.
    pub refused: Count,
    /// Jobs that went to the custom handler.
    pub handed_over: Count,
    /// Jobs that came from `shutdown_now` or `close`.
    pub returned: Count,
    /// Cancels that answered `Removed`.
    pub removed: Count,
    /// Ended by the submitter, in a way that the pool has no count for: a dropped `submit_async`, or
    /// a periodic task that was cancelled during a run.
    pub withdrawn: Count,
    /// Tasks of maps, groups and invokes, which may be cancelled or refused out of sight.
    pub batched: Count,
    /// Tasks that a map, an invoke or a `run` may have dropped before the pool had accepted them.
    pub maybe_unoffered: Count,
    /// Calls of `run` whose error does not tell a refusal from a task that was accepted and then failed.
    pub maybe_refused: Count,
    /// Tasks that were cancelled by a drop, which does not tell whether they had started.
    pub maybe_removed: Count,
    /// Periodic tasks. Each run that no thread could start for counts as discarded.
    pub periodic: Count,
    /// Runs on a submitter after the pool has ended, when it may have dropped its hooks.
    pub late_runs: Count,
    /// Calls of the hooks.
    pub befores: Count,
    pub afters: Count,
    pub reported_panics: Count,
    pub failed_starts: Count,
    /// The pool's counts at the last audit.
    audited: std::sync::Mutex<Stats>,
}

/// What became of the tasks.
#[derive(Debug, Default)]
pub struct Fates {
    pub submitted: u64,
    ran: u64,
    rejected: u64,
    cancelled: u64,
    discarded: u64,
    expired: u64,
    returned: u64,
    withdrawn: u64,
    /// Not fates, but the faults that were met on the way.
    panics: u64,
    failed_starts: u64,
}

impl Fates {
    fn fields(&mut self) -> [&mut u64; 10] {
        [
            &mut self.submitted,
            &mut self.ran,
            &mut self.rejected,
            &mut self.cancelled,
            &mut self.discarded,
            &mut self.expired,
            &mut self.returned,
            &mut self.withdrawn,
            &mut self.panics,
            &mut self.failed_starts,
        ]
    }

    pub fn add(&mut self, mut other: Fates) {
        self.fields().into_iter().zip(other.fields()).for_each(|(sum, part)| *sum += *part);
    }

    pub fn are_all_seen(&mut self) -> bool {
        self.fields().iter().all(|count| **count > 0)
    }
}

impl Ledger {
    /// Checks what has happened since the last audit. The pool must be at rest.
    pub fn audit(&self, now: Stats, has_task_hooks: bool) -> Fates {
        let details = format!("{self:?}\nnow {now:?}");
        let before = mem::replace(&mut *self.audited.lock().unwrap(), now);
        let since = |count: fn(&Stats) -> u64| count(&now) - count(&before);
        let within = |what: &str, count: u64, least: u64, margin: u64| {
            let most = least + margin;
            assert!(
                (least..=most).contains(&count),
                "{what}: {count}, not {least}..={most}\n{details}"
            );
        };
        let waiting = [now.active, now.queued, now.blocked, now.delayed];
        assert_eq!(waiting, [0; 4], "a pool at rest holds nothing\n{details}");

        let runs = self.runs.take();
        let fates = Fates {
            submitted: self.submitted.take(),
            ran: runs - self.ticks.take(),
            rejected: since(|stats| stats.rejected),
            cancelled: since(|stats| stats.cancelled),
            discarded: since(|stats| stats.discarded),
            expired: since(|stats| stats.expired),
            returned: self.returned.take(),
            withdrawn: self.withdrawn.take(),
            panics: self.panics.take(),
            failed_starts: self.failed_starts.take(),
        };
        let batched = self.batched.take();
        let failed_runs = (self.periodic.take() * fates.failed_starts).min(fates.discarded);
        let (unoffered, turned_away) =
            (self.maybe_unoffered.take(), self.refused.take() + self.handed_over.take());
        let Fates { ran, rejected, cancelled, discarded, expired, returned, withdrawn, .. } = fates;
        let ended = ran + rejected + cancelled + discarded + expired + returned + withdrawn;

        within("tasks accounted for", ended, fates.submitted - unoffered, unoffered + failed_runs);
        within("runs", since(|stats| stats.completed + stats.ran_on_caller), runs, 0);
        within("rejected", rejected, turned_away, batched + self.maybe_refused.take());
        within("cancelled", cancelled, self.removed.take(), batched + self.maybe_removed.take());
        within("panicked", since(|stats| stats.panicked), fates.panics, 0);
        let late_runs = self.late_runs.take();
        let hook_calls = |hook: &str, calls: &Count, most: u64| {
            let margin = late_runs.min(most);
            within(&format!("calls of {hook}"), calls.take(), most - margin, margin);
        };
        hook_calls("on_panic", &self.reported_panics, fates.panics);
        if has_task_hooks {
            hook_calls("before_task", &self.befores, runs);
            hook_calls("after_task", &self.afters, runs);
        }
        fates
    }
}
