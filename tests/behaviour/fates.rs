//! Every fate of every kind of task. Each closure and each result is dropped exactly once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use ebbpool::{
    CancelOutcome, Job, JoinErrorKind, OnFull, Pool, Queue, SubmitError, SubmitErrorKind,
    TaskBuilder, TaskHandle,
};

use crate::support::*;

/// How the task is given to the pool.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Execute,
    Submit,
    Named,
    Scoped,
    Periodic,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Ran,
    Panicked,
    Cancelled,
    Evicted,
    Expired,
    Refused,
    /// `shutdown_now` returned it, and the job was dropped.
    Returned,
    ReturnedAndRun,
    // The rest befall a task that finds the pool full.
    Discarded,
    RanOnCaller,
    DroppedByHandler,
}

/// Which destructor panics.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Bomb {
    None,
    Capture,
    Output,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    way: Way,
    fate: Fate,
    keeps_handle: bool,
    bomb: Bomb,
}

impl Case {
    fn all(way: Way, fates: &[Fate]) -> Vec<Case> {
        let handles: &[bool] = if way == Way::Execute { &[false] } else { &[true, false] };
        let mut cases = Vec::new();
        for &fate in fates {
            for &keeps_handle in handles {
                let bombs = [Bomb::None, Bomb::Capture, Bomb::Output];
                cases.extend(bombs.map(|bomb| Case { way, fate, keeps_handle, bomb }));
            }
        }
        cases
    }

    fn runs(self) -> bool {
        matches!(self.fate, Fate::Ran | Fate::Panicked | Fate::ReturnedAndRun | Fate::RanOnCaller)
    }

    /// A closure that runs once drops its captures as it runs.
    fn panics(self) -> bool {
        let explodes = self.bomb == Bomb::Capture && self.way != Way::Periodic;
        self.runs() && (self.fate == Fate::Panicked || explodes)
    }

    fn makes_output(self) -> bool {
        self.runs() && !self.panics() && !matches!(self.way, Way::Execute | Way::Periodic)
    }

    /// What its handle resolves to.
    fn error(self) -> Option<JoinErrorKind> {
        match self.fate {
            Fate::Cancelled => Some(JoinErrorKind::Cancelled),
            Fate::Expired => Some(JoinErrorKind::Expired),
            Fate::Returned | Fate::ReturnedAndRun => Some(JoinErrorKind::Shutdown),
            Fate::Evicted | Fate::Discarded | Fate::DroppedByHandler => {
                Some(JoinErrorKind::Discarded)
            }
            Fate::Refused => None,
            _ if self.way == Way::Periodic => Some(JoinErrorKind::Shutdown),
            _ => self.panics().then_some(JoinErrorKind::Panicked),
        }
    }
}

/// Gives a closure and a result their size and alignment.
trait Padding: Copy + PartialEq + Send + 'static {
    const PATTERN: Self;
}

/// With a pointer, it just fills the three words of a job.
impl Padding for [u8; 16] {
    const PATTERN: Self = [0xA5; 16];
}

/// With a pointer, it is one word too large.
impl Padding for [u8; 24] {
    const PATTERN: Self = [0x5A; 24];
}

#[derive(Clone, Copy, PartialEq)]
#[repr(align(256))]
struct OverAligned(u8);

impl Padding for OverAligned {
    const PATTERN: Self = OverAligned(0xC3);
}

struct Books {
    case: Case,
    runs: Counter,
    capture_drops: Counter,
    output_drops: Counter,
    /// Counted, since the pool would catch the panic of an assertion.
    damaged: Counter,
}

/// A closure's capture, or its result.
struct Value<P: Padding, const IS_OUTPUT: bool> {
    books: Arc<Books>,
    padding: P,
}

type Capture<P> = Value<P, false>;
type Output<P> = Value<P, true>;

impl<P: Padding, const IS_OUTPUT: bool> Value<P, IS_OUTPUT> {
    fn new(books: &Arc<Books>) -> Self {
        Self { books: Arc::clone(books), padding: P::PATTERN }
    }

    fn inspect(&self) {
        let is_aligned = std::hint::black_box(&raw const *self).is_aligned();
        if !is_aligned || self.padding != P::PATTERN {
            self.books.damaged.bump();
        }
    }
}

impl<P: Padding, const IS_OUTPUT: bool> Drop for Value<P, IS_OUTPUT> {
    fn drop(&mut self) {
        self.inspect();
        let (drops, bomb) = match IS_OUTPUT {
            true => (&self.books.output_drops, Bomb::Output),
            false => (&self.books.capture_drops, Bomb::Capture),
        };
        drops.bump();
        // A second panic would abort, with or without a pool.
        if self.books.case.bomb == bomb && !thread::panicking() {
            planned_panic::<()>("a destructor");
        }
    }
}

impl<P: Padding> Capture<P> {
    fn run(&self) {
        self.inspect();
        self.books.runs.bump();
        if self.books.case.fate == Fate::Panicked {
            planned_panic::<()>("a task");
        }
    }

    fn run_once(self) -> Output<P> {
        self.run();
        let books = Arc::clone(&self.books);
        drop(self);
        Output::new(&books)
    }
}

/// One case under way, on a pool whose one thread waits at the gate.
struct Trial {
    gate: Gate,
    pool: Pool,
    case: Case,
    books: Arc<Books>,
}

impl Trial {
    fn new(case: Case) -> Trial {
        let when_full = match case.fate {
            Fate::Discarded => Some(OnFull::Discard),
            Fate::RanOnCaller => Some(OnFull::CallerRuns),
            Fate::DroppedByHandler => Some(OnFull::custom(drop)),
            _ => None,
        };
        let queued = if when_full.is_some() { 2 } else { 1 };
        let on_full = when_full.unwrap_or(OnFull::DiscardOldest);
        let pool = sized(1, 1, Queue::Bounded(2)).on_full(on_full).build().unwrap();
        let gate = occupy(&pool, 1);
        // The task under test comes behind these, so it finds the pool full or takes the last slot.
        (0..queued).for_each(|_| pool.execute(do_nothing).unwrap());
        if case.fate == Fate::Refused {
            pool.shutdown();
        }
        let [runs, capture_drops, output_drops, damaged] = Default::default();
        let books = Arc::new(Books { case, runs, capture_drops, output_drops, damaged });
        Trial { gate, pool, case, books }
    }

    fn task(&self) -> TaskBuilder<'_> {
        let task = self.pool.task().name("fated");
        if self.case.fate == Fate::Expired { task.expires_in(BRIEF) } else { task }
    }

    fn submit<P: Padding>(&self) {
        let (pool, case, capture) = (&self.pool, self.case, Capture::<P>::new(&self.books));
        match case.way {
            Way::Execute => {
                let answer = pool.execute(move || capture.run());
                self.follow::<(), _>(answer.map(|()| None));
            }
            Way::Submit => self.follow(pool.submit(|| capture.run_once()).map(Some)),
            Way::Named => self.follow(self.task().submit(|| capture.run_once()).map(Some)),
            Way::Periodic => {
                self.follow(self.task().at_fixed_rate(HOUR, move || capture.run()).map(Some));
            }
            Way::Scoped => {
                let scoped = catch_unwind(AssertUnwindSafe(|| {
                    pool.scope(|scope| self.follow(scope.submit(|| capture.run_once()).map(Some)));
                }));
                let unseen = case.error().is_some() && !case.keeps_handle;
                assert_eq!(scoped.is_err(), unseen && case.fate != Fate::Cancelled, "{case:?}");
                // The pool is still there, so only the scope can have waited for this.
                self.audit();
            }
        }
    }

    /// Brings the task's fate about, and checks what its submitter and its handle are told.
    fn follow<T, F>(&self, answer: Result<Option<TaskHandle<T>>, SubmitError<F>>) {
        let case = self.case;
        let handle = match answer {
            Ok(handle) => handle,
            Err(refused) => {
                assert_eq!((case.fate, refused.kind()), (Fate::Refused, SubmitErrorKind::Shutdown));
                let closure = refused.into_inner();
                assert_eq!(self.books.capture_drops.get(), 0, "{case:?}");
                assert_eq!(explodes(closure), case.bomb == Bomb::Capture, "{case:?}");
                return;
            }
        };
        if case.fate == Fate::Cancelled {
            assert_eq!(handle.as_ref().unwrap().cancel(), CancelOutcome::Removed);
            assert_eq!(self.books.capture_drops.get(), 1, "{case:?}");
        }
        let handle = handle.filter(|_| case.keeps_handle);
        self.strike();
        let result = handle.map(|handle| handle.join().map_err(|error| error.kind()));
        match result {
            Some(Ok(output)) => {
                assert_eq!((case.error(), self.books.output_drops.get()), (None, 0), "{case:?}");
                assert_eq!(explodes(output), case.bomb == Bomb::Output, "{case:?}");
            }
            Some(Err(kind)) => assert_eq!(Some(kind), case.error(), "{case:?}"),
            None => {}
        }
    }

    fn strike(&self) {
        let (pool, case) = (&self.pool, self.case);
        match case.fate {
            Fate::Evicted => (0..2).for_each(|_| pool.execute(do_nothing).unwrap()),
            Fate::Expired => until("the task expires", || pool.stats().expired == 1),
            Fate::Returned | Fate::ReturnedAndRun => {
                let jobs = pool.shutdown_now();
                assert_eq!(jobs.len(), 1 + usize::from(case.way != Way::Scoped), "{case:?}");
                jobs.into_iter().for_each(if case.runs() { Job::run } else { drop });
            }
            _ => {}
        }
        self.gate.open();
        if case.way == Way::Periodic && case.runs() {
            until("the first run", || self.books.runs.get() == 1);
            pool.shutdown();
        }
    }

    fn audit(&self) {
        let Books { case, runs, capture_drops, output_drops, damaged } = &*self.books;
        assert_eq!(
            [runs, capture_drops, output_drops, damaged].map(Counter::get),
            [case.runs().into(), 1, case.makes_output().into(), 0],
            "runs, drops of the capture, drops of the output and damaged values in {case:?}"
        );
    }

    fn finish(self) {
        self.gate.open();
        self.pool.shutdown();
        self.pool.wait_terminated();
        self.audit();
        let (case, stats) = (self.case, self.pool.stats());
        assert_eq!(Arc::strong_count(&self.books), 1, "a value was leaked in {case:?}");
        let was = |fates: &[Fate]| u64::from(fates.contains(&case.fate));
        assert_eq!(
            [stats.panicked, stats.cancelled, stats.expired, stats.rejected, stats.ran_on_caller],
            [
                u64::from(case.panics() && case.fate != Fate::ReturnedAndRun),
                was(&[Fate::Cancelled]),
                was(&[Fate::Expired]),
                was(&[Fate::Refused, Fate::DroppedByHandler]),
                was(&[Fate::RanOnCaller]),
            ],
            "{case:?}"
        );
    }
}

/// Drops a value, and tells whether that panicked.
fn explodes<T>(value: T) -> bool {
    catch_unwind(AssertUnwindSafe(|| drop(value))).is_err()
}

fn walk(way: Way, fates: &[&[Fate]]) {
    let cases = Case::all(way, &fates.concat());
    watched(move || {
        for submit in
            [Trial::submit::<[u8; 16]>, Trial::submit::<[u8; 24]>, Trial::submit::<OverAligned>]
        {
            for &case in &cases {
                let trial = Trial::new(case);
                submit(&trial);
                trial.finish();
            }
        }
    });
}

const ANY_TASK: &[Fate] = &[Fate::Ran, Fate::Panicked, Fate::Refused, Fate::Returned];
const BY_POLICY: &[Fate] =
    &[Fate::Evicted, Fate::Discarded, Fate::RanOnCaller, Fate::DroppedByHandler];

#[test]
fn a_task_with_no_handle_is_dropped_once_whatever_its_fate() {
    walk(Way::Execute, &[ANY_TASK, BY_POLICY, &[Fate::ReturnedAndRun]]);
}

#[test]
fn a_task_with_a_result_is_dropped_once_whatever_its_fate() {
    walk(Way::Submit, &[ANY_TASK, BY_POLICY, &[Fate::ReturnedAndRun, Fate::Cancelled]]);
}

#[test]
fn a_named_task_is_dropped_once_whatever_its_fate() {
    let others = [Fate::ReturnedAndRun, Fate::Cancelled, Fate::Expired];
    walk(Way::Named, &[ANY_TASK, BY_POLICY, &others]);
}

#[test]
fn a_scoped_task_is_dropped_once_and_within_its_scope_whatever_its_fate() {
    walk(Way::Scoped, &[ANY_TASK, &[Fate::Cancelled, Fate::Evicted]]);
}

#[test]
fn a_periodic_task_is_dropped_once_whatever_its_fate() {
    walk(Way::Periodic, &[ANY_TASK, &[Fate::ReturnedAndRun, Fate::Cancelled, Fate::Expired]]);
}
