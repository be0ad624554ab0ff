//! The floods that need ebbpool's cargo features.

use metrics_exporter_prometheus::PrometheusBuilder;
use tracing::Span;

use crate::pools::Pool;
use crate::steps::burst::flood_into;
use crate::steps::setup::{usual_pool, usual_pool_with};
use crate::steps::timing::SAMPLE_TIME;
use crate::tally;
use crate::workload::Sample;

pub fn timings() -> Sample {
    let pool = usual_pool_with(|pool| pool.timings(true));
    let timed = || pool.0.timings().expect("timings are on").samples;
    let before = timed();
    let sample = flood_into(&pool);
    assert!(timed() > before, "no task of the flood was timed");
    sample
}

pub fn metrics() -> Sample {
    let recorder = PrometheusBuilder::new().install_recorder().expect("it is the only recorder");
    // Often enough that the pool publishes during every sample.
    let pool = usual_pool_with(|pool| pool.metrics(SAMPLE_TIME / 2));
    let sample = flood_into(&pool);
    // A pool publishes once more as it ends.
    drop(pool);
    let ran: u64 = tally::counts().iter().sum();
    let line = format!("ebbpool_tasks_completed_total{{pool=\"ebbpool\"}} {ran}\n");
    assert!(recorder.render().contains(&line), "the recorder lacks {line}");
    sample
}

pub fn span() -> Sample {
    tracing::subscriber::set_global_default(tracing_subscriber::registry())
        .expect("it is the only subscriber");
    let (pool, _request) = (usual_pool(), tracing::info_span!("request").entered());
    assert_eq!(pool.call(|| Span::current().id().is_some().into()), 1);
    flood_into(&pool)
}
