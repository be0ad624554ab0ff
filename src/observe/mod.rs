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

pub(crate) use context::Context;
pub use slow::SlowTask;
pub use snapshot::{RunningTask, Snapshot, ThreadSnapshot};
#[cfg(feature = "timings")]
pub use timings::{Percentiles, Timings};

use crate::engine::Engine;
use crate::error::ConfigError;
use crate::sync::{Arc, contain};
use crate::task::{Extras, Wrap};

/// Looks at each submit, on the submitter, and may send something along with the task.
pub(crate) trait Capture: Send + Sync {
    fn capture(&self) -> Option<Box<dyn Wrap>>;
}

/// What a builder has been asked to observe.
#[derive(Default)]
pub(crate) struct Wishes {
    pub(crate) contexts: Vec<Box<dyn Capture>>,
    pub(crate) slow_task: Option<(Duration, slow::Callback)>,
    #[cfg(feature = "timings")]
    pub(crate) timings: bool,
    #[cfg(feature = "metrics")]
    pub(crate) metrics: Option<Duration>,
}

/// What a running pool observes.
pub(crate) struct Instruments {
    contexts: Vec<Box<dyn Capture>>,
    #[cfg(any(feature = "timings", feature = "metrics"))]
    sampler: Option<Arc<sampler::Sampler>>,
}

impl Instruments {
    pub(crate) fn start(wishes: Wishes, engine: &Arc<Engine>) -> Result<Self, ConfigError> {
        if let Some((threshold, callback)) = wishes.slow_task {
            slow::watch(engine, threshold, callback).map_err(no_thread("on_slow_task"))?;
        }
        #[cfg(any(feature = "timings", feature = "metrics"))]
        let sampler = sampler::Sampler::new(sampler::Sinks {
            #[cfg(feature = "timings")]
            timings: wishes.timings.then(timings::Histograms::new),
            #[cfg(feature = "metrics")]
            metrics: wishes.metrics.map(|_| metrics::Histograms::register(engine.name())),
        });
        #[cfg(feature = "metrics")]
        if let Some((interval, sampler)) = wishes.metrics.zip(sampler.clone()) {
            metrics::publish(engine, interval, sampler).map_err(no_thread("metrics"))?;
        }
        Ok(Self {
            contexts: wishes.contexts,
            #[cfg(any(feature = "timings", feature = "metrics"))]
            sampler,
        })
    }

    /// What goes along with a task that is submitted now, if anything.
    #[inline]
    pub(crate) fn capture(&self) -> Option<Box<Extras>> {
        let mut extras = None;
        if !self.contexts.is_empty() {
            self.capture_contexts(&mut extras);
        }
        #[cfg(feature = "tracing")]
        attach(&mut extras, span::current());
        #[cfg(any(feature = "timings", feature = "metrics"))]
        attach(&mut extras, self.sampler.as_ref().and_then(sampler::Sampler::sample));
        extras
    }

    #[inline(never)]
    fn capture_contexts(&self, extras: &mut Option<Box<Extras>>) {
        self.contexts
            .iter()
            .for_each(|context| attach(extras, contain(|| context.capture()).flatten()));
    }

    #[cfg(feature = "timings")]
    pub(crate) fn timings(&self) -> Option<Timings> {
        let sampler = self.sampler.as_ref()?;
        sampler.sample_next();
        sampler.sinks.timings.as_ref().map(timings::Histograms::read)
    }
}

#[inline]
fn attach(extras: &mut Option<Box<Extras>>, wrap: Option<Box<dyn Wrap>>) {
    if let Some(wrap) = wrap {
        extras.get_or_insert_default().wraps.push(wrap);
    }
}

fn no_thread(setting: &'static str) -> impl Fn(std::io::Error) -> ConfigError {
    move |cause| {
        let message = format!(
            "needs a thread, which could not be started ({cause}): raise the limit on threads"
        );
        ConfigError::new(setting, message)
    }
}
