//! How long tasks wait and run, as percentiles.

use std::time::Duration;

use hdrhistogram::Histogram;

use crate::sync::Mutex;

/// How long a pool's tasks have waited and run, since it was built.
///
/// ```
/// let pool = ebbpool::Pool::builder().timings(true).build()?;
/// pool.submit(|| std::thread::sleep(std::time::Duration::from_millis(2)))?.join()?;
/// assert!(pool.timings().unwrap().run_time.p50.as_millis() >= 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Timings {
    /// How many tasks were timed. In a flood, each stands for many.
    pub samples: u64,
    /// From the submit, or from when a delayed task fell due, to the start.
    pub queue_wait: Percentiles,
    /// From the start to the end.
    pub run_time: Percentiles,
}

/// Points in a distribution of times, each within 1%. They are zero until a task has been timed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Percentiles {
    /// The median.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::spelling::write"))]
    pub p50: Duration,
    /// Nine in ten took no longer.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::spelling::write"))]
    pub p90: Duration,
    /// 99 in 100 took no longer.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::spelling::write"))]
    pub p99: Duration,
    /// The longest that was timed.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::spelling::write"))]
    pub max: Duration,
}

/// The number of samples, then the nanoseconds waited and run.
pub(super) struct Histograms(Mutex<(u64, [Histogram<u64>; 2])>);

impl Histograms {
    pub(super) fn new() -> Self {
        let histogram = || Histogram::new(2).expect("two significant digits are allowed");
        Self(Mutex::new((0, [histogram(), histogram()])))
    }

    pub(super) fn record(&self, waited: Duration, ran: Duration, weight: u32) {
        let (samples, histograms) = &mut *self.0.lock();
        *samples += 1;
        for (histogram, time) in histograms.iter_mut().zip([waited, ran]) {
            // It grows to hold any value below 2^63 ns, which is 292 years.
            _ = histogram.record_n(time.as_nanos() as u64, weight.into());
        }
    }

    pub(super) fn read(&self) -> Timings {
        let (samples, histograms) = &*self.0.lock();
        let [queue_wait, run_time] = histograms.each_ref().map(|histogram| {
            let [p50, p90, p99, max] = [0.5, 0.9, 0.99, 1.0]
                .map(|quantile| Duration::from_nanos(histogram.value_at_quantile(quantile)));
            Percentiles { p50, p90, p99, max }
        });
        Timings { samples: *samples, queue_wait, run_time }
    }
}
