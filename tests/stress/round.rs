//! One round: some actors make random moves, one of them may end the pool, and the books are audited.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use crate::actor::Actor;
use crate::capacity::{Cause, Excuse};
use crate::fill::check_room_at_rest;
use crate::ledger::Fates;
use crate::plan::{Move, few_of, moment, one_in, pick, some};
use crate::rig::Rig;
use crate::server;
use crate::support::{HOUR, race};
use crate::ticket::{Script, Ticket, Work, run_or_drop};
use crate::watchdog::{self, until};

pub const MOST_ACTORS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// The pool runs on, and must finish its tasks with no push from a shutdown.
    Rest,
    Shutdown,
    ShutdownNow,
    Drop,
    DropInATask,
    Close,
    /// `close`, with a limit so short that it may pass.
    CloseSoon,
}

impl Ending {
    pub fn random() -> Ending {
        use Ending::*;
        pick(&[Rest, Rest, Shutdown, ShutdownNow, ShutdownNow, Drop, DropInATask, Close, CloseSoon])
    }
}

pub fn play(rig: &Arc<Rig>, ending: Ending) -> Fates {
    let is_veteran = rig.pool().name() == crate::footprint::VETERAN;
    let moves = if is_veteran { few_of(&rig.plan.moves) } else { rig.plan.moves.clone() };
    let (actors, length, seed) = (fastrand::usize(1..=MOST_ACTORS), some(8), fastrand::u64(..));
    let checks_one_in = pick(&[1, 4, 50]);
    let doing: Arc<[_]> = (0..actors).map(|_| Mutex::new(None)).collect();
    let _watch = watchdog::watch({
        let (rig, doing) = (Arc::clone(rig), Arc::clone(&doing));
        move || {
            let doing: Vec<_> = doing.iter().map(|chosen| *chosen.lock().unwrap()).collect();
            format!("ending {ending:?}, actors at {doing:?}\n{}", rig.describe())
        }
    });

    race(actors, |number| {
        fastrand::seed(seed ^ number as u64);
        let mut actor = Actor::new(rig, number, checks_one_in);
        // Late, or most submits would be refused. A second actor may race the first to it.
        let end_at = (number == 0 || one_in(4)).then(|| fastrand::usize(length * 3 / 4..length));
        for step in 0..length {
            let chosen = pick(&moves);
            *doing[number].lock().unwrap() = Some(chosen);
            rig.queue.before_submit(number);
            actor.make(chosen);
            rig.queue.after_submits(number);
            Excuse::end_failed_start();
            watchdog::note_progress();
            *doing[number].lock().unwrap() = None;
            if end_at == Some(step) {
                end(rig, ending);
            }
        }
        actor.collect_all();
    });

    wait_for_rest(rig, ending);
    if ending == Ending::Rest {
        check_room_at_rest(rig);
        wait_for_rest(rig, ending);
    }
    rig.ledger.audit(rig.check_limits().stats, rig.plan.task_hooks)
}

fn wait_for_rest(rig: &Rig, ending: Ending) {
    let pool = rig.pool();
    until("every closure, result and callback is dropped", || {
        // Tasks that no thread could start for stay queued until someone waits.
        if rig.plan.faults.starts > 0 {
            pool.wait_idle();
        }
        rig.ledger.alive.get() == 0
    });
    if ending == Ending::DropInATask {
        // That task may have been refused or discarded.
        drop(rig.take_owner());
    }
    match ending {
        Ending::Rest => pool.wait_idle(),
        _ if one_in(2) => futures_executor::block_on(pool.wait_terminated_async()),
        _ => pool.wait_terminated(),
    }
}

fn end(rig: &Arc<Rig>, ending: Ending) {
    let pool = rig.pool();
    rig.signs.closing.fetch_or(ending != Ending::Rest, Relaxed);
    // An ending resumes a paused pool, which may have taken tasks for threads that it has not started.
    let resumes = ending != Ending::Rest && rig.plan.has_any(&[Move::Pause]);
    let excuse = resumes.then(|| rig.queue.excuse(Cause::LostRoom));
    match ending {
        Ending::Rest => {}
        Ending::Shutdown if !rig.plan.has_any(&[Move::Nest]) => pool.shutdown(),
        Ending::Shutdown => {
            // So that there is often a task that has yet to start its subtasks.
            let (ticket, record) =
                Ticket::new(rig, Script { work: Work::Subtasks, ..Script::default() });
            record.accepted(pool.try_execute(|| ticket.run().defuse()));
            pool.shutdown();
        }
        Ending::ShutdownNow => {
            rig.signs.stopping.store(true, Relaxed);
            let jobs = pool.shutdown_now();
            rig.ledger.returned.add(jobs.len());
            jobs.into_iter().for_each(run_or_drop);
        }
        // A wait with a limit does not run the tasks that no thread could start for.
        Ending::Close if rig.plan.faults.starts == 0 => server::close(rig, HOUR),
        Ending::Close | Ending::CloseSoon => {
            rig.signs.stopping.store(true, Relaxed);
            server::close(rig, moment());
        }
        Ending::Drop => drop(rig.take_owner()),
        Ending::DropInATask => {
            // The closure must not own the pool. If `DiscardOldest` dropped it, that submitter would wait
            // for all tasks, and one of them may be waiting for that submitter's cancel.
            let ((ticket, record), rig) = (Ticket::new(rig, Script::default()), Arc::clone(rig));
            record.accepted(pool.try_execute(move || {
                drop((rig.take_owner(), excuse));
                ticket.run().defuse();
            }));
        }
    }
}
