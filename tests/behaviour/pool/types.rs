//! The traits of the public types, and the text of the errors.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Debug;
use std::iter::Once;
use std::rc::Rc;
use std::sync::Mutex;

use ebbpool::*;

use crate::support::*;

/// Neither `Debug`, `Clone` nor `Sync`.
struct Awkward(Cell<u8>);

macro_rules! implement {
    ($bounds:tt: $($type:ty),+) => { $(implement!(@one $bounds $type);)+ };
    (@one [$($bound:tt)+] $type:ty) => {
        const _: () = {
            const fn check<T: $($bound)+>() {}
            check::<$type>();
        };
    };
}

/// If the type has the trait, both impls apply and the call is ambiguous.
macro_rules! lack {
    ($trait:path: $type:ty) => {
        const _: fn() = || {
            trait Probe<Which> {
                fn probe() {}
            }
            impl<T> Probe<()> for T {}
            impl<T: $trait> Probe<u8> for T {}
            <$type as Probe<_>>::probe();
        };
    };
}

/// The first type lacks the trait, and the second, which differs only in the point at issue, has it.
macro_rules! only_second {
    ($trait:ident: $lacks:ty, $has:ty) => {
        lack!($trait: $lacks);
        implement!([$trait]: $has);
    };
}

implement!([Debug]: Pool, SharedPool, Builder, OnFull, Worker, TaskInfo, Job, Inline, Stats, CancelGuard, TaskHandle<u8>);
implement!([Debug + Copy + Eq]: Queue, Growth, State, CancelOutcome, SubmitErrorKind, JoinErrorKind);
implement!([Ord]: State);
implement!([Default + Send + Sync + 'static]: Pool);
implement!([Clone + Send + Sync + 'static]: SharedPool, JoinError);
implement!([Send + 'static]: Job, Worker, TaskHandle<Awkward>);
implement!([Sync]: TaskHandle<String>);
implement!([Executor]: Pool, SharedPool, Inline);
implement!([Error + Send + Sync + 'static]: ConfigError, JoinError, Cancelled, SubmitError<Awkward>, SubmitError<Job>);
implement!([Error + Send + Sync + 'static]: AllFailed<std::io::Error>, AllFailed<String>, AllFailed<Awkward>);
lack!(Clone: Pool);

// Each of these would let safe code race.
only_second!(Send: TaskHandle<Rc<u8>>, TaskHandle<Cell<u8>>);
only_second!(Sync: TaskHandle<Cell<u8>>, TaskHandle<u8>);
only_second!(Send: CancelOnDrop<Rc<u8>>, CancelOnDrop<Cell<u8>>);
only_second!(Sync: CancelOnDrop<Cell<u8>>, CancelOnDrop<u8>);
only_second!(Send: Group<Rc<u8>>, Group<Cell<u8>>);
only_second!(Sync: Group<Cell<u8>>, Group<u8>);
only_second!(Send: Map<Once<Rc<u8>>, u8>, Map<Once<u8>, u8>);
only_second!(Send: Map<Once<u8>, Rc<u8>>, Map<Once<u8>, Cell<u8>>);
only_second!(Sync: Map<Once<u8>, u8>, Mutex<Map<Once<u8>, u8>>);
only_second!(Send: TryMap<Once<u8>, u8, Rc<u8>>, TryMap<Once<u8>, u8, Cell<u8>>);
only_second!(Sync: Job, Mutex<Job>);
only_second!(Send: SubmitError<Rc<u8>>, SubmitError<Cell<u8>>);
only_second!(Sync: SubmitError<Rc<u8>>, SubmitError<Cell<u8>>);
only_second!(Send: AllFailed<Rc<u8>>, AllFailed<Cell<u8>>);
only_second!(Sync: AllFailed<Rc<u8>>, AllFailed<Cell<u8>>);

#[test]
fn the_question_mark_converts_every_error() {
    watched(|| {
        fn each<E>() -> [E; 5]
        where
            E: From<ConfigError>
                + From<JoinError>
                + From<Cancelled>
                + From<AllFailed<&'static str>>
                + From<SubmitError<Job>>,
        {
            let pool = Pool::new();
            let all_failed = pool.invoke_any([|| Err::<(), _>("down")]).unwrap_err();
            let shared = pool.share();
            let stopped = pool
                .submit(move || (shared.shutdown_now(), sleep(HOUR)).1)
                .unwrap()
                .join()
                .unwrap();
            let (job, handle) = Job::with_handle(do_nothing);
            let refused = E::from(pool.execute_job(job).unwrap_err());
            handle.cancel();
            [
                Pool::fixed(0).build().unwrap_err().into(),
                all_failed.into(),
                stopped.unwrap_err().into(),
                refused,
                handle.join().unwrap_err().into(),
            ]
        }
        let through_anyhow = each::<anyhow::Error>().map(|error| error.to_string());
        let through_box = each::<Box<dyn Error + Send + Sync>>().map(|error| error.to_string());
        assert_eq!(through_anyhow, through_box);
        assert!(!through_box.iter().any(String::is_empty));
    });
}

#[test]
fn a_refused_closure_that_is_not_sync_survives_a_trip_through_anyhow() {
    watched(|| {
        fn send<F: FnOnce() -> u8 + Send + 'static>(pool: &Pool, task: F) -> u8 {
            let attempt = || -> anyhow::Result<u8> { Ok(pool.submit(task)?.join()?) };
            attempt().unwrap_err().downcast::<SubmitError<F>>().unwrap().into_inner()()
        }
        let (pool, awkward) = (Pool::new(), Awkward(Cell::new(7)));
        pool.shutdown();
        assert_eq!(send(&pool, move || awkward.0.get()), 7);
    });
}

#[test]
fn errors_say_what_happened() {
    watched(|| {
        #[track_caller]
        fn assert_says(error: impl Error, word: &str) {
            assert!(error.to_string().to_lowercase().contains(word), "{error}");
        }
        let pool = tiny(OnFull::Discard).build().unwrap();
        let _gate = occupy(&pool, 1);
        let cancelled = pool.submit(do_nothing).unwrap();
        cancelled.cancel();
        assert_says(cancelled.join().unwrap_err(), "cancel");
        let queued = pool.submit(do_nothing).unwrap();
        assert_says(pool.try_execute(do_nothing).unwrap_err(), "full");
        assert_says(pool.submit(do_nothing).unwrap().join().unwrap_err(), "discard");
        drop(pool.shutdown_now());
        assert_says(queued.join().unwrap_err(), "shut");
        assert_says(pool.execute(do_nothing).unwrap_err(), "shut");
    });
}
