//! A task runs inside its submitter's span. Each test's subscriber is the default on its thread alone.

use ebbpool::{OnFull, Pool};
use tracing::span::Id;
use tracing::subscriber::DefaultGuard;
use tracing::{Span, Subscriber, info_span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Registry};

use crate::support::*;

struct Closings(Log<&'static str>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Closings {
    fn on_close(&self, id: Id, context: Context<'_, S>) {
        self.0.push(context.span(&id).unwrap().name());
    }
}

/// Also returns the spans that have closed.
fn subscribe() -> (DefaultGuard, Log<&'static str>) {
    crate::events::listen();
    let closed = Log::new();
    let subscriber = Registry::default().with(Closings(closed.clone()));
    (tracing::subscriber::set_default(subscriber), closed)
}

fn current() -> Option<&'static str> {
    Span::current().metadata().map(|span| span.name())
}

#[test]
fn a_task_and_its_child_run_in_the_submitters_span() {
    watched(|| {
        let _subscriber = subscribe();
        let pool = Pool::fixed(2).build().unwrap();
        let shared = pool.share();
        let task = move || (current(), shared.submit(current).unwrap().join().unwrap());
        let handle = info_span!("request").in_scope(|| pool.submit(task)).unwrap();
        assert_eq!(handle.join().unwrap(), (Some("request"), Some("request")));
    });
}

#[test]
fn no_span_leaks_to_the_threads_next_task() {
    // With the global subscriber, which would show the worker a span that it had not left.
    watched(|| {
        crate::events::listen();
        let (pool, seen) = (Pool::single().build().unwrap(), Log::new());
        let gate = occupy(&pool, 1);
        info_span!("first").in_scope(|| pool.execute(seen.recorder(current))).unwrap();
        pool.execute(seen.recorder(current)).unwrap();
        info_span!("failing").in_scope(|| pool.execute(panicking("in a span"))).unwrap();
        pool.execute(seen.recorder(current)).unwrap();
        info_span!("last").in_scope(|| pool.execute(seen.recorder(current))).unwrap();
        drop((gate, pool));
        assert_eq!(seen.items(), [Some("first"), None, None, Some("last")]);
    });
}

#[test]
fn a_span_and_its_parent_stay_open_for_the_task_and_then_close() {
    watched(|| {
        let (_subscriber, closed) = subscribe();
        let pool = Pool::single().build().unwrap();
        let gate = occupy(&pool, 1);
        let submit = || pool.execute(do_nothing).unwrap();
        info_span!("connection").in_scope(|| info_span!("request").in_scope(submit));
        assert_eq!(closed.len(), 0);
        drop((gate, pool));
        assert_eq!(closed.items(), ["request", "connection"]);
    });
}

#[test]
fn a_cancelled_task_lets_go_of_its_span() {
    watched(|| {
        let (_subscriber, closed) = subscribe();
        let pool = Pool::single().build().unwrap();
        let _gate = occupy(&pool, 1);
        info_span!("request").in_scope(|| pool.submit(do_nothing)).unwrap().cancel();
        assert_eq!(closed.items(), ["request"]);
    });
}

#[test]
fn a_task_that_runs_on_its_caller_leaves_the_caller_in_its_span() {
    watched(|| {
        let _subscriber = subscribe();
        let pool = tiny(OnFull::CallerRuns).build().unwrap();
        let _gate = fill(&pool);
        let span = info_span!("request").entered();
        assert_eq!(pool.submit(current).unwrap().join().unwrap(), Some("request"));
        assert_eq!(current(), Some("request"));
        drop(span);
        assert_eq!(current(), None);
    });
}
