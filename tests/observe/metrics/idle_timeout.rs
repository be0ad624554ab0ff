//! An exporter that removes each metric that has not changed for a while.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ebbpool::{OnFull, Pool};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use metrics_util::MetricKindMask;

use super::{Page, often};
use crate::support::*;

/// The global recorder of this test binary. It removes a metric at the second scrape that finds it
/// unchanged, so the tests that scrape it take turns.
static GLOBAL: LazyLock<Mutex<PrometheusHandle>> = LazyLock::new(|| {
    let builder = PrometheusBuilder::new().idle_timeout(MetricKindMask::ALL, Some(Duration::ZERO));
    builder.install_recorder().unwrap().into()
});

fn global() -> MutexGuard<'static, PrometheusHandle> {
    GLOBAL.lock().unwrap_or_else(PoisonError::into_inner)
}

#[track_caller]
fn assert_has(page: &str, line: &str) {
    assert!(page.lines().any(|found| found == line), "no {line} in {page}");
}

/// The exporter frees the samples that it counts, so a full count means that none is left behind.
#[test]
fn the_histograms_return_with_every_new_sample() {
    watched(|| {
        let exporter = global();
        let pool = Pool::single().name("quiet").metrics(HOUR).build().unwrap();
        for _ in 0..3 {
            until("the metrics are removed", || !exporter.render().contains("quiet"));
            for _ in 0..20 {
                pool.execute(do_nothing).unwrap();
            }
            pool.wait_idle();
            let page = exporter.render();
            assert_has(&page, r#"ebbpool_queue_wait_seconds_count{pool="quiet"} 20"#);
            assert_has(&page, r#"ebbpool_task_run_seconds_count{pool="quiet"} 20"#);
            assert_has(&page, "# HELP ebbpool_task_run_seconds How long sampled tasks ran.");
        }
    });
}

#[test]
fn the_gauges_and_counters_return_when_they_are_next_published() {
    watched(|| {
        let exporter = global();
        let pool = Pool::single().name("rare").metrics(HOUR).build().unwrap();
        let max_threads = r#"ebbpool_max_threads{pool="rare"} 1"#;
        until("the first figures are published", || exporter.render().contains(max_threads));
        until("the metrics are removed", || !exporter.render().contains("rare"));
        still_works(&pool);
        drop(pool);
        let page = exporter.render();
        assert_has(&page, max_threads);
        assert_has(&page, r#"ebbpool_tasks_completed_total{pool="rare"} 1"#);
    });
}

#[test]
fn a_pool_that_is_built_with_a_local_recorder_publishes_nothing_globally() {
    watched(|| {
        let (exporter, local) = (global(), Page::new());
        still_works(&local.build(often(Pool::single()).name("local")));
        assert_eq!(local.value("tasks_completed_total", "local"), 1.);
        assert_eq!(local.value("task_run_seconds_count", "local"), 1.);
        assert!(!exporter.render().contains("local"));
    });
}

#[test]
fn the_local_recorder_of_a_submitter_that_runs_a_task_gets_nothing() {
    watched(|| {
        let (exporter, local) = (global(), Page::new());
        let pool = tiny(OnFull::CallerRuns).name("caller").metrics(HOUR).build().unwrap();
        let _gate = fill(&pool);
        metrics::with_local_recorder(&local.0, || pool.execute(do_nothing).unwrap());
        assert_has(&exporter.render(), r#"ebbpool_task_run_seconds_count{pool="caller"} 1"#);
        assert_eq!(local.text(), "");
    });
}
