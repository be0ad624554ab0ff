//! Choosing which tasks to time. A slow stream has all of its tasks timed, and a flood only a few.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

use crate::sync::{Arc, CachePadded, Mutex, Ordering::Relaxed, Time, catch_panic};
use crate::task::{Context, RunInfo};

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
    last_sample: Time,
    ahead: Duration,
}

/// Goes with a task that is timed.
pub(super) struct Sample {
    sampler: Arc<Sampler>,
    submitted: Time,
    /// How many tasks it stands for.
    #[cfg_attr(
        not(feature = "timings"),
        expect(dead_code, reason = "metrics count each sample once")
    )]
    weight: u32,
}

/// Goes with a periodic task, each of whose runs may be timed.
pub(super) struct SampleEachRun(pub(super) Arc<Sampler>);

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
        let pace = Mutex::new(Pace { last_sample: Time::now(), ahead: Duration::ZERO });
        wanted.contains(&true).then(|| Arc::new(Self { passed, pace, sinks }))
    }

    #[inline]
    pub(super) fn sample(self: &Arc<Self>) -> Option<Sample> {
        let [passed, stride] = &*self.passed;
        let weight = passed.load(Relaxed) + 1;
        passed.store(weight, Relaxed);
        (weight >= stride.load(Relaxed)).then(|| self.take_sample(weight))
    }

    #[cold]
    fn take_sample(self: &Arc<Self>, weight: u32) -> Sample {
        let [passed, stride] = &*self.passed;
        let time = Time::now();
        let mut pace = self.pace.lock();
        let gap = time.since(pace.last_sample);
        let ahead = (pace.ahead.saturating_sub(gap) + QUICK).min(MOST_AHEAD);
        *pace = Pace { last_sample: time, ahead };
        drop(pace);
        // A stride grows slowly, since the tasks after a burst's last sample are not stood for. The
        // jitter keeps it from falling in step with a pattern in the tasks.
        let longer = (weight + weight / 8 + 1).min(LONGEST_STRIDE) + gap.subsec_nanos() % 3;
        stride.store(if ahead == MOST_AHEAD { longer } else { weight / 2 }, Relaxed);
        passed.store(0, Relaxed);
        Sample { sampler: Arc::clone(self), submitted: time, weight }
    }

    /// Makes the next task a sample. After a flood, a slow stream would take very long to reach one.
    pub(super) fn sample_next(&self) {
        let [passed, stride] = &*self.passed;
        if Time::now().since(self.pace.lock().last_sample) > 100 * QUICK {
            passed.store(0, Relaxed);
            stride.store(1, Relaxed);
        }
    }
}

impl Context for Sample {
    fn around(&mut self, info: &RunInfo<'_>, run: &mut dyn FnMut()) {
        let started = Time::now();
        let waited = started.since(info.due.unwrap_or(self.submitted));
        run();
        let (ran, sinks) = (Time::now().since(started), &self.sampler.sinks);
        // A recorder is user code.
        catch_panic(|| {
            #[cfg(feature = "timings")]
            sinks.timings.iter().for_each(|timings| timings.record(waited, ran, self.weight));
            #[cfg(feature = "metrics")]
            sinks.metrics.iter().for_each(|metrics| metrics.record(waited, ran));
        });
    }
}

impl Context for SampleEachRun {
    fn around(&mut self, info: &RunInfo<'_>, run: &mut dyn FnMut()) {
        match self.0.sample() {
            Some(mut sample) => sample.around(info, run),
            None => run(),
        }
    }
}
