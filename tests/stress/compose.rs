//! The moves that are built on plain tasks: scopes, maps, groups, invokes and async submits.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::{iter, thread};

use ebbpool::{JoinError, Scope};

use crate::actor::{Actor, INSIDE};
use crate::executor::block_on;
use crate::ledger::Count;
use crate::plan::{moment, one_in, some};
use crate::rig::{Fault, Rig, maybe_panic};
use crate::support::message;
use crate::ticket::{Receipt, Record, Script, TaskPanic, Ticket, Work};
use crate::watchdog::is_scope_complaint;

/// The tasks of one scope, map, group or invoke, in order.
#[derive(Default)]
struct Members(Mutex<Vec<Arc<Record>>>);

impl Members {
    fn add(&self, rig: &Arc<Rig>, batched: bool) -> (Ticket, Arc<Record>) {
        let (ticket, record) =
            Ticket::new(rig, Script { batched, is_member: true, ..Script::default() });
        self.0.lock().unwrap().push(Arc::clone(&record));
        (ticket, record)
    }

    /// Makes each ticket only as it is read.
    fn tickets(&self, rig: &Arc<Rig>, count: usize) -> impl Iterator<Item = Ticket> {
        iter::repeat_with(|| self.add(rig, true).0).take(count)
    }

    fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    fn get(&self, index: usize) -> Arc<Record> {
        Arc::clone(&self.0.lock().unwrap()[index])
    }

    fn check_unordered(&self, result: Result<Receipt, JoinError>) {
        if let Ok(receipt) = result {
            assert!(self.0.lock().unwrap().iter().any(|record| receipt.is_from(record)));
        }
    }
}

pub struct FaultyWaker(pub Arc<Rig>);

impl Wake for FaultyWaker {
    fn wake(self: Arc<Self>) {
        self.0.misbehave();
    }
}

impl Actor<'_> {
    /// Its tasks write to memory that is freed as soon as it returns.
    pub fn scope(&self) {
        let (rig, members) = (self.rig, Members::default());
        let mut marks = vec![0_u8; some(5)];
        let ended = catch_unwind(AssertUnwindSafe(|| {
            rig.pool().scope(|scope| {
                marks.iter_mut().for_each(|mark| lend(rig, scope, &members, mark));
                maybe_panic(rig.plan.faults.tasks);
            });
        }));
        if let Err(payload) = ended {
            let is_planned = payload.is::<Fault>() || payload.is::<TaskPanic>();
            assert!(is_planned || is_scope_complaint(&message(&*payload)));
        }
        for (index, mark) in marks.into_iter().enumerate() {
            let record = members.get(index);
            assert!(record.is_dropped(), "a borrowing task outlived its scope");
            assert_eq!(mark, u8::from(record.has_started()));
        }
    }

    pub fn map(&self) {
        let (rig, members, count) = (self.rig, Members::default(), some(6));
        let tickets = members.tickets(rig, count);
        let (window, is_ordered) = (some(4), one_in(2));
        macro_rules! consume {
            ($map:expr) => {{
                let map = $map.window(window);
                let map = if is_ordered { map } else { map.unordered() };
                self.consume(map, window, is_ordered, &members, count)
            }};
        }
        match fastrand::u8(..6) {
            0 => return consume!(rig.pool().try_map(tickets, |ticket| Ok(ticket.run()))),
            1 | 2 => return consume!(rig.pool().map(tickets, Ticket::run)),
            _ => {}
        }
        let calls = Box::new(Count::default());
        let call = |ticket: Ticket| {
            calls.add(1);
            ticket.run()
        };
        // It panics if the map is dropped with a failure that nobody saw.
        _ = catch_unwind(AssertUnwindSafe(|| {
            rig.pool().scope(|scope| match one_in(3) {
                true => consume!(scope.try_map(tickets, |ticket| Ok(call(ticket)))),
                false => consume!(scope.map(tickets, call)),
            });
        }));
        let records = members.0.into_inner().unwrap();
        assert!(records.iter().all(|record| record.is_dropped()), "an item outlived its scope");
        assert_eq!(
            calls.get(),
            records.iter().filter(|record| record.has_started()).count() as u64
        );
    }

    fn consume(
        &self,
        mut map: impl Iterator<Item = Result<Receipt, JoinError>>,
        window: usize,
        is_ordered: bool,
        members: &Members,
        count: usize,
    ) {
        let wanted = if one_in(4) { fastrand::usize(..count) } else { count };
        for index in 0..wanted {
            let result = map.next().expect("a map lost an item");
            assert!(members.len() <= index + window, "a map read beyond its window");
            match is_ordered {
                true => members.get(index).resolved(result),
                false => members.check_unordered(result),
            }
        }
        if wanted == count {
            assert!(map.next().is_none(), "a map made up an item");
        } else if members.len() > wanted {
            self.rig.ledger.maybe_unoffered.add(1);
        }
    }

    pub fn group(&self) {
        let (members, running) = (Members::default(), Arc::new(Count::default()));
        let (mut group, mut limit) = (self.rig.pool().group(), usize::MAX);
        if one_in(2) {
            limit = some(2);
            group = group.limit(limit);
        }
        let mut accepted = 0;
        for _ in 0..some(5) {
            let ((ticket, record), running) = (members.add(self.rig, true), Arc::clone(&running));
            let task = move || {
                // A job that `shutdown_now` has handed out runs where the pool has no say.
                let counted = usize::from(std::thread::current().name().is_some());
                assert!(
                    running.add(counted) * counted as u64 <= limit as u64,
                    "a group ran more than its limit"
                );
                let _leaves = crate::support::OnDrop::new(move || running.sub(counted));
                ticket.run()
            };
            let answer = match one_in(3) {
                true => block_on(group.submit_async(task)),
                false => group.submit(task),
            };
            accepted += record.accepted(answer).iter().count();
        }
        match fastrand::u8(..8) {
            0 => return,
            1 => group.cancel_all(),
            2 => accepted -= group.next_timeout(moment()).iter().count(),
            // A worker that awaits does not run the task itself, so it could wait for ever.
            3 if self.number != INSIDE => {
                while let Some(result) = block_on(group.next_async()) {
                    members.check_unordered(result);
                    accepted -= 1;
                }
            }
            4 => {
                let waker = Waker::from(Arc::new(FaultyWaker(Arc::clone(self.rig))));
                let next = pin!(group.next_async()).poll(&mut Context::from_waker(&waker));
                accepted -= usize::from(matches!(next, Poll::Ready(Some(_))));
            }
            _ => {}
        }
        assert_eq!(group.map(|result| members.check_unordered(result)).count(), accepted);
    }

    pub fn invoke(&self) {
        let (rig, members, count) = (self.rig, Members::default(), some(4));
        let tickets = members.tickets(rig, count);
        if one_in(2) {
            let results = rig.pool().invoke_all(tickets.map(|ticket| || ticket.run()));
            assert_eq!(results.len(), count);
            return (0..)
                .zip(results)
                .for_each(|(index, result)| members.get(index).resolved(result));
        }
        let entrant = |ticket: Ticket| || Some(ticket.run()).filter(|_| one_in(3)).ok_or(());
        match rig.pool().invoke_any(tickets.map(entrant)) {
            Ok(receipt) => {
                members.check_unordered(Ok(receipt));
                rig.ledger.maybe_unoffered.add(1);
            }
            Err(failed) => assert_eq!(failed.into_errors().len(), count),
        }
    }

    /// Waits for subtasks, at any depth, that end only when this task is signalled.
    pub fn pass_on_signal(rig: &Arc<Rig>) {
        let subtask = |_| {
            let work = if one_in(4) { Work::PassOnSignal } else { Work::AwaitSignal };
            let script = Script { work, batched: true, is_member: true, ..Script::default() };
            let (ticket, record) = Ticket::new(rig, script);
            (|| ticket.run(), record)
        };
        let (tasks, records): (Vec<_>, Vec<_>) = (0..some(1)).map(subtask).unzip();
        for (record, result) in records.iter().zip(rig.pool().invoke_all(tasks)) {
            record.resolved(result);
        }
    }

    /// Awaits a submit, or polls it and then gives up.
    pub fn submit_async(&mut self) {
        let (ticket, record) = Ticket::new(self.rig, Script::default());
        let answer = {
            let mut future = Box::pin(self.rig.pool().submit_async(|| ticket.run()));
            let waker = Waker::from(Arc::new(FaultyWaker(Arc::clone(self.rig))));
            match future.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(answer) => Some(answer),
                Poll::Pending if one_in(2) => Some(block_on(future)),
                Poll::Pending => {
                    // Long enough, at times, to be woken for a place that it must then pass on.
                    thread::sleep(moment());
                    // The pool never had the closure, so a panic in its drop comes to its owner.
                    if let Err(payload) = catch_unwind(AssertUnwindSafe(|| drop(future))) {
                        assert!(payload.is::<Fault>());
                    }
                    None
                }
            }
        };
        match answer {
            Some(answer) => self.held.extend(record.accepted(answer).zip(Some(record))),
            None => {
                self.rig.ledger.withdrawn.add(1);
                record.bar();
                assert!(record.is_dropped(), "a dropped future kept its closure");
            }
        }
    }
}

fn lend<'scope>(
    rig: &Arc<Rig>,
    scope: &'scope Scope<'scope, '_>,
    members: &Members,
    mark: &'scope mut u8,
) {
    let (ticket, record) = members.add(rig, false);
    let task = move || {
        *mark += 1;
        ticket.run()
    };
    if one_in(2) {
        record.accepted(scope.execute(|| task().defuse()));
    } else if let Some(handle) = record.accepted(scope.submit(task))
        && one_in(4)
    {
        record.resolved(handle.join());
    }
}
