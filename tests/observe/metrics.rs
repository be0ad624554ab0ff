//! The metrics, as the Prometheus exporter shows them.

mod idle_timeout;

use std::time::Duration;

use ebbpool::{Builder, OnFull, Pool, Queue};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusRecorder};

use crate::support::*;

struct Page(PrometheusRecorder);

impl Page {
    fn new() -> Page {
        Page(PrometheusBuilder::new().build_recorder())
    }

    fn build(&self, builder: Builder) -> Pool {
        metrics::with_local_recorder(&self.0, || builder.build().unwrap())
    }

    fn text(&self) -> String {
        self.0.handle().render()
    }

    #[track_caller]
    fn value(&self, metric: &str, pool: &str) -> f64 {
        let (text, series) = (self.text(), format!("ebbpool_{metric}{{pool={pool:?}}} "));
        let value = text.lines().find_map(|line| line.strip_prefix(&series));
        value.unwrap_or_else(|| panic!("no {series} in {text}")).parse().unwrap()
    }

    #[track_caller]
    fn comes_to(&self, pool: &str, values: &[(&str, f64)]) {
        for &(metric, value) in values {
            until(&format!("{metric} is {value}"), || self.value(metric, pool) == value);
        }
    }
}

fn often(builder: Builder) -> Builder {
    builder.name("db").metrics(Duration::ZERO)
}

#[test]
fn nothing_is_published_until_asked_for() {
    watched(|| {
        let page = Page::new();
        still_works(&page.build(Pool::single()));
        assert_eq!(page.text(), "");
    });
}

#[test]
fn the_gauges_follow_a_pool_whose_every_worker_is_stuck() {
    watched(|| {
        let page = Page::new();
        let pool = page.build(often(sized(2, 3, Queue::Bounded(4))));
        let gate = occupy(&pool, 2);
        (0..5).for_each(|_| pool.try_execute(gate.hold()).unwrap());
        _ = pool.task().delay(HOUR).submit(do_nothing).unwrap();
        let shared = pool.share();
        let submitter = blocked(move || shared.execute(do_nothing).unwrap());
        page.comes_to("db", &[("threads", 3.), ("active_threads", 3.), ("queued_tasks", 4.)]);
        page.comes_to("db", &[("core_threads", 2.), ("max_threads", 3.), ("paused", 0.)]);
        page.comes_to("db", &[("queue_capacity_tasks", 4.), ("blocked_submitters", 1.)]);
        page.comes_to("db", &[("delayed_tasks", 1.)]);
        until("the age grows", || page.value("longest_running_task_seconds", "db") > 0.02);

        gate.open();
        submitter.join().unwrap();
        page.comes_to("db", &[("active_threads", 0.), ("longest_running_task_seconds", 0.)]);
        pool.resize(3, 3).unwrap();
        pool.set_queue(Queue::Unbounded).unwrap();
        pool.pause();
        page.comes_to("db", &[("queue_capacity_tasks", f64::INFINITY), ("paused", 1.)]);
    });
}

#[test]
fn the_last_counts_are_published_as_the_pool_ends() {
    watched(|| {
        let page = Page::new();
        let pool = page.build(tiny(OnFull::CallerRuns).name("db").metrics(Duration::MAX));
        let gate = occupy(&pool, 1);
        (0..2).for_each(|_| _ = pool.submit(do_nothing).unwrap().cancel());
        pool.execute(panicking("counted")).unwrap();
        (0..3).for_each(|_| pool.execute(do_nothing).unwrap());
        (0..4).for_each(|_| _ = pool.try_execute(do_nothing).unwrap_err());
        pool.set_on_full(OnFull::Discard).unwrap();
        (0..5).for_each(|_| pool.execute(do_nothing).unwrap());
        drop((gate, pool));
        let fates = ["expired", "panicked", "cancelled", "ran_on_caller", "rejected", "discarded"];
        let counts = fates.map(|fate| page.value(&format!("tasks_{fate}_total"), "db"));
        assert_eq!(counts, [0., 1., 2., 3., 4., 5.]);
        assert_eq!(page.value("tasks_completed_total", "db"), 2.);
        assert_eq!(page.value("threads", "db"), 0.);
    });
}

#[test]
fn the_histograms_are_in_seconds() {
    watched(|| {
        let page = Page::new();
        let pool = page.build(often(Pool::single()));
        let start = std::time::Instant::now();
        pool.submit(|| ebbpool::sleep(BRIEF)).unwrap().wait().unwrap();
        let took = start.elapsed().as_secs_f64();
        page.comes_to("db", &[("task_run_seconds_count", 1.), ("queue_wait_seconds_count", 1.)]);
        let [ran, waited] =
            ["task_run_seconds_sum", "queue_wait_seconds_sum"].map(|sum| page.value(sum, "db"));
        assert!(ran >= BRIEF.as_secs_f64() && ran + waited <= took, "{waited} + {ran} of {took}");
    });
}

#[test]
fn each_pool_has_its_own_label_which_stays_text() {
    watched(|| {
        let page = Page::new();
        let names = ["db", "a\"} 9\nb"];
        for (tasks, name) in (1..).zip(names) {
            let pool = page.build(often(Pool::single()).name(name));
            (0..tasks).for_each(|_| still_works(&pool));
        }
        assert_eq!(names.map(|name| page.value("tasks_completed_total", name)), [1., 2.]);
    });
}

#[test]
fn a_counter_goes_on_rising_when_a_pool_is_replaced() {
    watched(|| {
        let page = Page::new();
        (0..2).for_each(|_| still_works(&page.build(often(Pool::single()))));
        assert_eq!(page.value("tasks_completed_total", "db"), 2.);
    });
}

#[test]
fn the_guide_and_the_alert_rules_name_the_metrics_that_there_are() {
    watched(|| {
        let page = Page::new();
        still_works(&page.build(often(Pool::single())));
        let text = page.text();
        let types = text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split_once(' '));
        let types: Vec<_> = types.collect();
        let guide = include_str!("../../docs/operating.md");
        assert_eq!(types.len(), guide.matches("\n| `ebbpool_").count());
        for &(name, kind) in &types {
            assert!(guide.contains(&format!("\n| `{name}` |")), "{name} is not in the guide");
            assert!(text.contains(&format!("# HELP {name} ")), "{name} has no help");
            assert_eq!(name.ends_with("_total"), kind == "counter", "{name} is a {kind}");
        }
        let words =
            include_str!("../../docs/alerts.yml").split(|c| c != '_' && !char::is_alphabetic(c));
        for used in words.filter(|word| word.starts_with("ebbpool_")) {
            assert!(types.iter().any(|&(name, _)| name == used), "no metric is called {used}");
        }
    });
}
