//! Carrying a span to a task affects no other thread and no other task.
//!
//! Each test sets the global subscriber, so each has its own process.

use std::fmt;

use ebbpool::Pool;
use tracing::field::Field;
use tracing::{Event, Span, Subscriber, info, info_span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Registry};

use super::ways::Way;
use crate::support::*;

/// Logs each event of this file as `span: message`.
struct Recorder(Log<String>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        if event.metadata().target() == module_path!() {
            let span = context.event_span(event).map_or("none", |span| span.name());
            event.record(&mut |_: &Field, value: &dyn fmt::Debug| {
                self.0.push(format!("{span}: {value:?}"));
            });
        }
    }
}

fn subscriber() -> (impl Subscriber + Send + Sync, Log<String>) {
    let lines = Log::new();
    (Registry::default().with(Recorder(lines.clone())), lines)
}

fn subscribe_globally() -> Log<String> {
    let (subscriber, lines) = subscriber();
    tracing::subscriber::set_global_default(subscriber).unwrap();
    lines
}

/// A value that logs an event while it is formatted.
struct LogsInDebug;

impl fmt::Debug for LogsInDebug {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        info!("inner");
        f.write_str("outer")
    }
}

#[test]
fn a_task_in_a_span_makes_no_other_thread_lose_an_event() {
    in_child(|| {
        let lines = subscribe_globally();
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        info_span!("request").in_scope(|| pool.execute(gate.hold())).unwrap();
        gate.reached_by(1);
        info!("{LogsInDebug:?}");
        drop((gate, pool));
        info!("{LogsInDebug:?}");
        assert_eq!(lines.items(), ["none: inner", "none: outer"].repeat(2));
    });
}

#[test]
fn a_task_in_a_span_loses_none_of_its_own_events() {
    in_child(|| {
        let lines = subscribe_globally();
        let pool = Pool::fixed(2).build().unwrap();
        for way in Way::all() {
            info_span!("request").in_scope(|| way.run(&pool, || info!("{LogsInDebug:?}"))).unwrap();
        }
        let expected = ["request: inner", "request: outer"].repeat(Way::all().count());
        assert_eq!(lines.items(), expected);
    });
}

#[test]
fn a_scoped_subscriber_reaches_the_task_and_not_the_next_one() {
    in_child(|| {
        let (global, (subscriber, scoped)) = (subscribe_globally(), subscriber());
        let pool = Pool::single().build().unwrap();
        tracing::subscriber::with_default(subscriber, || {
            info_span!("request").in_scope(|| pool.execute(|| info!("first"))).unwrap();
        });
        pool.execute(|| info!("second")).unwrap();
        drop(pool);
        assert_eq!([scoped.items(), global.items()], [["request: first"], ["none: second"]]);
    });
}

#[test]
fn a_task_from_outside_any_span_is_in_none_when_a_worker_runs_it_in_a_join() {
    in_child(|| {
        let lines = subscribe_globally();
        let pool = Pool::single().build().unwrap();
        let (send, receive) = std::sync::mpsc::channel::<ebbpool::TaskHandle<bool>>();
        let joiner = move || {
            let _step = info_span!("step").entered();
            let in_no_span = receive.recv().unwrap().join().unwrap();
            info!("after the join");
            in_no_span
        };
        let joiner = info_span!("request").in_scope(|| pool.submit(joiner)).unwrap();
        let joined = pool.submit(|| {
            info!("joined");
            Span::current().is_none()
        });
        send.send(joined.unwrap()).unwrap();
        let in_no_span = joiner.join().unwrap();
        assert_eq!(lines.items(), ["none: joined", "step: after the join"]);
        assert!(in_no_span);
    });
}
