//! Ways to see into a running pool. Each that costs anything is off until it is asked for.

mod context;
#[cfg(feature = "metrics")]
mod metrics;
#[cfg(any(feature = "timings", feature = "metrics"))]
mod sampler;
mod slow;
mod snapshot;
#[cfg(feature = "tracing")]
mod span;
#[cfg(feature = "timings")]
mod timings;

use std::time::Duration;

pub(crate) use context::{Capture, capture};
pub use slow::SlowTask;
pub use snapshot::{RunningTask, Snapshot, ThreadSnapshot};
#[cfg(feature = "timings")]
pub use timings::{Percentiles, Timings};

use crate::error::ConfigError;
use crate::sizing::Sizer;
use crate::sync::Arc;
use crate::task::BoxedOptions;
use crate::timer::Timer;

/// What a builder has been asked to observe.
#[derive(Default)]
pub(crate) struct ObserveOptions {
    pub(crate) contexts: Vec<Capture>,
    pub(crate) slow_task: Option<(Duration, slow::Callback)>,
    #[cfg(feature = "timings")]
    pub(crate) timings: bool,
    #[cfg(feature = "metrics")]
    pub(crate) metrics: Option<Duration>,
}

/// What a running pool observes.
pub(crate) struct Instruments {
    contexts: Vec<Capture>,
    #[cfg(any(feature = "timings", feature = "metrics"))]
    sampler: Option<Arc<sampler::Sampler>>,
}

impl Instruments {
    pub(crate) fn start(
        options: ObserveOptions,
        timer: &Arc<Timer>,
        #[cfg_attr(not(feature = "metrics"), expect(unused_variables))] sizer: &Arc<Sizer>,
    ) -> Result<Self, ConfigError> {
        let scheduler = timer.scheduler();
        if let Some((threshold, callback)) = options.slow_task {
            slow::watch(scheduler, threshold, callback)
                .map_err(|cause| ConfigError::no_thread("on_slow_task", &cause))?;
        }
        #[cfg(any(feature = "timings", feature = "metrics"))]
        let sampler = sampler::Sampler::new(sampler::Sinks {
            #[cfg(feature = "timings")]
            timings: options.timings.then(timings::Histograms::new),
            #[cfg(feature = "metrics")]
            metrics: options.metrics.map(|_| metrics::Histograms::register(scheduler.name())),
        });
        #[cfg(feature = "metrics")]
        if let Some((interval, sampler)) = options.metrics.zip(sampler.clone()) {
            metrics::publish(timer, sizer, interval, move || sampler.sample_next())
                .map_err(|cause| ConfigError::no_thread("metrics", &cause))?;
        }
        Ok(Self {
            contexts: options.contexts,
            #[cfg(any(feature = "timings", feature = "metrics"))]
            sampler,
        })
    }

    /// Adds what goes with a task that is submitted from here and now, such as its span.
    #[inline(always)]
    pub(crate) fn capture(&self, options: &mut BoxedOptions) {
        self.capture_contexts(options);
        #[cfg(any(feature = "timings", feature = "metrics"))]
        if let Some(sample) = self.sampler.as_ref().and_then(sampler::Sampler::sample) {
            options.get_or_insert_default().contexts.push(sample);
        }
    }

    /// As [`Self::capture`], for a task that runs many times.
    pub(crate) fn capture_periodic(&self, options: &mut BoxedOptions) {
        self.capture_contexts(options);
        #[cfg(any(feature = "timings", feature = "metrics"))]
        if let Some(sampler) = &self.sampler {
            let each_run = sampler::SampleEachRun(Arc::clone(sampler));
            options.get_or_insert_default().contexts.push(each_run);
        }
    }

    #[inline(always)]
    fn capture_contexts(&self, options: &mut BoxedOptions) {
        for capture in &self.contexts {
            capture(&mut options.get_or_insert_default().contexts);
        }
        #[cfg(feature = "tracing")]
        if let Some(span) = span::current() {
            options.get_or_insert_default().contexts.push(span);
        }
    }

    #[cfg(feature = "timings")]
    pub(crate) fn timings(&self) -> Option<Timings> {
        let sampler = self.sampler.as_ref()?;
        sampler.sample_next();
        sampler.sinks.timings.as_ref().map(timings::Histograms::read)
    }
}
