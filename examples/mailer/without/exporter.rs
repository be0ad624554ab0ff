//! Stands in for `exporter.rs` in a build without the `metrics` feature.

use axum::http::StatusCode;
use axum::routing::{MethodRouter, get};
use ebbpool::{Builder, ConfigError, Pool};

pub struct Exporter;

impl Exporter {
    pub fn new() -> Self {
        Self
    }

    pub fn build(&self, pool: Builder) -> Result<Pool, ConfigError> {
        pool.build()
    }

    pub fn route<S: Clone + Send + Sync + 'static>(self) -> MethodRouter<S> {
        let advice = "this build has no metrics: \
            cargo run --release --example mailer --features metrics -- --serve\n";
        get((StatusCode::NOT_IMPLEMENTED, advice))
    }
}
