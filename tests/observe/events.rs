//! The pool's `tracing` events. Workers report to the global subscriber, so each pool has its own name.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use ebbpool::{OnFull, Pool, Queue};
use tracing::level_filters::LevelFilter;
use tracing::{Dispatch, Level, info_span};
use tracing_subscriber::layer::SubscriberExt;

use crate::support::*;

struct Lines(Log<String>);

impl io::Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.push(String::from_utf8_lossy(line).trim().to_owned());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

static LINES: LazyLock<Log<String>> = LazyLock::new(|| {
    // While only one subscriber exists, tracing asks the thread's default whether an event is wanted,
    // and keeps the answer. Another test's thread could ask just before ours becomes the default.
    let _second = Dispatch::new(tracing_subscriber::registry().with(LevelFilter::OFF));
    let lines = Log::new();
    let log = lines.clone();
    let subscriber = tracing_subscriber::fmt().without_time().with_max_level(Level::DEBUG);
    subscriber.with_writer(move || Lines(log.clone())).init();
    lines
});

/// Installs the global subscriber.
pub fn listen() {
    LazyLock::force(&LINES);
}

/// The pool's events so far, without its name.
fn events_of(pool: &str) -> Vec<String> {
    let label = format!(" pool={pool:?}");
    let lines = LINES.items().into_iter().filter(|line| line.contains(&label));
    lines.map(|line| line.replace(&label, "")).collect()
}

#[track_caller]
fn assert_once(pool: &str, event: &str) {
    let events = events_of(pool);
    assert_eq!(events.iter().filter(|seen| *seen == event).count(), 1, "{event} in {events:#?}");
}

#[test]
fn growth_and_retirement_are_events() {
    watched(|| {
        listen();
        let pool = sized(0, 2, Queue::HandOff).name("ebb").keep_alive(Duration::ZERO);
        let pool = pool.build().unwrap();
        drop(occupy(&pool, 2));
        until("both threads have come and gone", || events_of("ebb").len() == 4);
        for thread in ["ebb-1", "ebb-2"] {
            assert_once("ebb", &format!("DEBUG ebbpool: started a thread thread={thread:?}"));
            assert_once("ebb", &format!("DEBUG ebbpool: a thread retired thread={thread:?}"));
        }
    });
}

#[test]
fn a_refusal_is_an_event_in_the_submitters_span() {
    watched(|| {
        listen();
        let pool = tiny(OnFull::Reject).name("full").build().unwrap();
        let _gate = fill(&pool);
        info_span!("request").in_scope(|| pool.execute(do_nothing)).unwrap_err();
        pool.shutdown();
        pool.execute(do_nothing).unwrap_err();
        assert_once("full", r#"WARN request: ebbpool: refused a task reason="Full""#);
        assert_once("full", r#"WARN ebbpool: refused a task reason="Shutdown""#);
    });
}

#[test]
fn a_panic_is_an_event_in_the_tasks_span() {
    watched(|| {
        listen();
        let pool = Pool::single().name("panicky").build().unwrap();
        info_span!("request", id = 7).in_scope(|| pool.execute(panicking("oh"))).unwrap();
        pool.wait_idle();
        let event =
            r#"ERROR request{id=7}: ebbpool: a task or a hook panicked panic="planned: oh""#;
        assert_once("panicky", event);
    });
}

#[test]
fn a_thread_that_cannot_start_is_an_event() {
    watched(|| {
        listen();
        let pool = Pool::single().name("barren").thread_factory(|_| Err(io::Error::other("no")));
        pool.build().unwrap().execute(do_nothing).unwrap_err();
        assert_once("barren", r#"ERROR ebbpool: could not start a thread cause="no""#);
    });
}

#[test]
fn each_way_to_end_is_an_event_and_so_is_the_end() {
    watched(|| {
        listen();
        let build = |name| Pool::single().name(name).build().unwrap();
        build("shutdown").shutdown();
        build("shutdown_now").shutdown_now();
        drop(build("drop"));
        for how in ["shutdown", "shutdown_now", "drop"] {
            let first = format!("INFO ebbpool: shutting down how={how:?}");
            assert_eq!(events_of(how), [&first, "INFO ebbpool: terminated"]);
        }
    });
}

#[test]
fn a_subscriber_that_submits_to_a_full_pool_gets_no_event_inside_its_event() {
    struct Shipper(ebbpool::SharedPool, Counter);
    impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Shipper {
        fn on_event(&self, _: &tracing::Event<'_>, _: tracing_subscriber::layer::Context<'_, S>) {
            self.1.bump();
            _ = self.0.try_execute(do_nothing);
        }
    }
    in_child(|| {
        let (pool, events) = (tiny(OnFull::Reject).build().unwrap(), Counter::new());
        let _gate = fill(&pool);
        let subscriber = tracing_subscriber::registry().with(Shipper(pool.share(), events.clone()));
        tracing::subscriber::set_global_default(subscriber).unwrap();
        for refusals in 1..=2 {
            pool.execute(do_nothing).unwrap_err();
            assert_eq!(events.get(), refusals);
        }
    });
}
