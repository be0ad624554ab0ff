//! Choosing which tasks to time. A slow stream has all of its tasks timed, and a flood only a few.

use std::any::Any;
use std::sync::atomic::AtomicU32;
use std::time::{Duration, Instant};

use crate::sync::{Arc, CachePadded, Mutex, Ordering::Relaxed, now};
use crate::task::Wrap;

/// In the long run there is about one sample in this time, at most.
const QUICK: Duration = Duration::from_micros(100);
/// How far the samples may run ahead of that pace, so that a burst of 256 tasks is timed in full.
const MOST_AHEAD: Duration = QUICK.saturating_mul(256);
const LONGEST_STRIDE: u32 = 2048;

/// Where the samples go.
pub(super) struct Sinks {
    #[cfg(feature = "timings")]
    pub(super) timings: Option<super::timings::Histograms>,
    #[cfg(feature = "metrics")]
    pub(super) metrics: Option<super::metrics::Histograms>,
}

pub(super) struct Sampler {
    /// Tasks since the last sample, and how many make the next. Submitters may race on these and
    /// miscount a little, which is cheaper than making them take turns.
    passed: CachePadded<[AtomicU32; 2]>,
    pace: Mutex<Pace>,
    pub(super) sinks: Sinks,
}

struct Pace {
    last_sample: Instant,
    ahead: Duration,
}

struct Sample {
    sampler: Arc<Sampler>,
    /// `None` once it has run: the later runs of a periodic task have no submit to count from.
    submitted: Option<Instant>,
    /// How many tasks it stands for.
    weight: u32,
}

struct Run {
    sampler: Arc<Sampler>,
    waited: Duration,
    started: Instant,
    weight: u32,
}

impl Sampler {
    /// `None` if nobody wants the samples.
    pub(super) fn new(sinks: Sinks) -> Option<Arc<Self>> {
        let wanted = [
            #[cfg(feature = "timings")]
            sinks.timings.is_some(),
            #[cfg(feature = "metrics")]
            sinks.metrics.is_some(),
        ];
        let passed = [0.into(), 1.into()].into();
        let pace = Mutex::new(Pace { last_sample: now(), ahead: Duration::ZERO });
        wanted.contains(&true).then(|| Arc::new(Self { passed, pace, sinks }))
    }

    #[inline]
    pub(super) fn sample(self: &Arc<Self>) -> Option<Box<dyn Wrap>> {
        let [passed, stride] = &*self.passed;
        let weight = passed.load(Relaxed) + 1;
        passed.store(weight, Relaxed);
        (weight >= stride.load(Relaxed)).then(|| self.take_sample(weight))
    }

    #[cold]
    fn take_sample(self: &Arc<Self>, weight: u32) -> Box<dyn Wrap> {
        let [passed, stride] = &*self.passed;
        let time = now();
        let mut pace = self.pace.lock();
        let gap = time.saturating_duration_since(pace.last_sample);
        let ahead = (pace.ahead.saturating_sub(gap) + QUICK).min(MOST_AHEAD);
        *pace = Pace { last_sample: time, ahead };
        drop(pace);
        // A stride grows slowly, since the tasks after a burst's last sample are not stood for. The
        // jitter keeps it from falling in step with a pattern in the tasks.
        let longer = (weight + weight / 8 + 1).min(LONGEST_STRIDE) + gap.subsec_nanos() % 3;
        stride.store(if ahead == MOST_AHEAD { longer } else { weight / 2 }, Relaxed);
        passed.store(0, Relaxed);
        Box::new(Sample { sampler: Arc::clone(self), submitted: Some(time), weight })
    }

    /// Ends a long stride, which the slow stream after a flood would take an age to finish.
    pub(super) fn sample_next(&self) {
        let [passed, stride] = &*self.passed;
        if now().saturating_duration_since(self.pace.lock().last_sample) > 100 * QUICK {
            passed.store(0, Relaxed);
            stride.store(1, Relaxed);
        }
    }
}

impl Wrap for Sample {
    fn enter(&mut self) -> Option<Box<dyn Any>> {
        let started = now();
        let waited = started - self.submitted.take()?;
        Some(Box::new(Run {
            sampler: Arc::clone(&self.sampler),
            waited,
            started,
            weight: self.weight,
        }))
    }

    fn delay_until(&mut self, due: Instant) {
        self.submitted = self.submitted.map(|submitted| submitted.max(due));
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let Self { waited, weight, .. } = *self;
        let (ran, sinks) = (now() - self.started, &self.sampler.sinks);
        #[cfg(feature = "timings")]
        sinks.timings.iter().for_each(|timings| timings.record(waited, ran, weight));
        #[cfg(feature = "metrics")]
        sinks.metrics.iter().for_each(|metrics| metrics.record(waited, ran, weight));
    }
}
