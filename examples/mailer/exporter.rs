//! `GET /metrics`: the pool's figures, for Prometheus to scrape.

use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::routing::{MethodRouter, get};
use ebbpool::{Builder, ConfigError, Pool};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusRecorder};
use tokio::time;

const INTERVAL: Duration = Duration::from_millis(250);
/// In seconds. Without buckets the exporter makes summaries, which cannot be added across servers.
const BUCKETS: [f64; 10] = [0.001, 0.01, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0];

pub struct Exporter(PrometheusRecorder);

impl Exporter {
    pub fn new() -> Self {
        let builder = PrometheusBuilder::new().set_buckets(&BUCKETS).expect("there are buckets");
        Self(builder.build_recorder())
    }

    /// Builds a pool that reports here. With a global recorder, `.metrics(INTERVAL)` is enough.
    pub fn build(&self, pool: Builder) -> Result<Pool, ConfigError> {
        metrics::with_local_recorder(&self.0, || pool.metrics(INTERVAL).build())
    }

    pub fn route<S: Clone + Send + Sync + 'static>(self) -> MethodRouter<S> {
        let (page, upkeep) = (self.0.handle(), self.0.handle());
        // The exporter keeps each timing until it is tidied away, and a scrape may never come.
        tokio::spawn(async move {
            loop {
                time::sleep(Duration::from_secs(5)).await;
                upkeep.run_upkeep();
            }
        });
        get(async move || {
            ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page.render())
        })
    }
}
