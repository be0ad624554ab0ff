//! What a worker does when it has no task: look, spin, doze, sleep or retire.

use std::time::{Duration, Instant};

use super::State;
use super::control::Control;
use super::membership::Membership;
use super::pace::{DOZE, POLL_GAP};
use super::roster::{Purpose, Stage};
use super::work::Shift;
use crate::sync::{Arc, Deadline, Life, is_same, now, pause};
use crate::task::Job;

/// One spell without a task.
struct Lull {
    since: Option<Instant>,
    may_spin: bool,
    is_sleeper: bool,
}

enum Plan {
    Run(Job),
    /// Spin until the queue's tail has moved on from here.
    Spin(u64),
    /// Sleep for a moment, as the searcher.
    Doze,
    Sleep(Deadline),
    Retire,
}

impl Shift<'_> {
    /// Waits for a job. `None` means that this thread has retired.
    #[inline(never)]
    pub(super) fn find_work(&mut self) -> Option<Job> {
        // Outside a stream, someone is likely waiting for each task's result.
        let mut gap = Duration::ZERO;
        if self.pace.end_streak() {
            gap = POLL_GAP;
            pause(gap);
        }
        let engine = self.engine;
        let mut lull = Lull { since: None, may_spin: self.spinner.is_due(), is_sleeper: false };
        loop {
            match engine.control(|pool| self.plan(pool, &mut lull)) {
                Plan::Run(job) => {
                    if let Some(since) = lull.since {
                        self.spinner.note_sleep(since);
                    }
                    return Some(job);
                }
                Plan::Spin(tail) => {
                    lull.may_spin = self.spinner.spin(gap, || engine.lookout.position() != tail)
                }
                Plan::Doze => self.parker.park(Deadline::after(DOZE)),
                Plan::Sleep(deadline) => {
                    self.recorder.note_next();
                    self.parker.park(deadline);
                }
                Plan::Retire => return None,
            }
        }
    }

    /// Chooses what to do, and enters it in the roster in the same step.
    fn plan(&mut self, pool: &mut Control<'_>, lull: &mut Lull) -> Plan {
        let id = self.seat.id;
        // Whoever appoints a searcher takes it off the list of sleepers.
        lull.is_sleeper &= !pool.intake.roster.resign(id);
        let plan = self.choose(pool, lull);
        let (roster, sleeps) = (&mut pool.intake.roster, matches!(plan, Plan::Sleep(_)));
        match (lull.is_sleeper, sleeps) {
            (false, true) => roster.add_sleeper(id, self.parker),
            (true, false) => roster.remove_sleeper(id),
            _ => {}
        }
        lull.is_sleeper = sleeps;
        if matches!(plan, Plan::Retire) {
            if let Some(Stage::Launched { thread, .. }) = roster.remove(id) {
                roster.retired.extend(thread.zip(Some(Life::of_this_thread())));
            }
            roster.leaving += 1;
            let me = Arc::clone(self.parker).into();
            pool.outlet.joiners.retain(|joiner| !is_same(joiner, &me));
            pool.outlet.news.room = true;
        } else {
            pool.keep_credit();
        }
        plan
    }

    fn choose(&mut self, pool: &mut Control<'_>, lull: &mut Lull) -> Plan {
        let id = self.seat.id;
        let may_wait = !pool.outlet.surplus
            && pool.intake.state == State::Running
            && self.seat.purpose != Purpose::Rescue;
        if may_wait
            && !lull.is_sleeper
            && self.pace.look_at_others(pool.intake.roster.awake() - 1, pool.outlet.completed)
        {
            if pool.intake.roster.volunteer(id) {
                pool.intake.roster.dozer = Some(Arc::clone(self.parker));
                return Plan::Doze;
            }
            // It has not looked at the queue, so it may not retire before it has.
            return Plan::Sleep(keep_alive(pool, lull).max(Deadline::after(DOZE)));
        }
        if let Some(job) = pool.outlet.take() {
            pool.outlet.tick();
            Membership::count_tasks(1);
            return Plan::Run(job);
        }
        if !may_wait {
            return Plan::Retire;
        }
        let roster = &mut pool.intake.roster;
        if lull.may_spin && !lull.is_sleeper && (roster.volunteer(id) || roster.dozer.is_some()) {
            return Plan::Spin(pool.intake.tail.position());
        }
        // The flood is over, and the next task must not wait for the end of a doze.
        pool.wake.searcher = roster.dozer.take();
        let deadline = keep_alive(pool, lull);
        if deadline.has_passed() { Plan::Retire } else { Plan::Sleep(deadline) }
    }
}

/// When this worker should retire, if no work comes.
fn keep_alive(pool: &Control<'_>, lull: &mut Lull) -> Deadline {
    let (since, settings) = (*lull.since.get_or_insert_with(now), &pool.intake.settings);
    // A thread that sleeps with no deadline did so within the core, so at most `core` do.
    if settings.core_timeout || pool.intake.roster.len() > settings.core {
        Deadline::since(since, settings.keep_alive)
    } else {
        Deadline::Never
    }
}
