//! [`Config`], and the list of its keys.

use std::time::Duration;

use crate::settings::{Growth, OnFull, Queue};

/// A pool's settings as data. Each key is named after a [`Builder`](crate::Builder) method, and may
/// be left out.
///
/// ```
/// let mut config = ebbpool::Config::default();
/// config.max_threads = Some(4);
/// let pool = config.build()?;
///
/// config.max_threads = Some(8);
/// pool.apply(&config)?;
/// assert_eq!(pool.snapshot().max_threads, 8);
/// # Ok::<(), ebbpool::ConfigError>(())
/// ```
///
/// # From a file
///
/// With the `serde` feature it is read from TOML, JSON, RON, MessagePack or any other
/// self-describing format. An unknown key, a repeated one or a bad value is an error that names the
/// key. `docs/operating.md` has the rules for spelling, and for `#[serde(flatten)]`.
///
/// ```
/// # #[cfg(feature = "serde")] {
/// let config: ebbpool::Config = toml::from_str(
///     r#"
///     core_threads = 4
///     max_threads = 32
///     growth = "threads-first"
///     queue = 500
///     keep_alive = "30s"
///     on_full = "caller-runs"
///     "#,
/// )?;
/// let pool = config.build()?;
///
/// pool.apply(&serde_json::from_str(r#"{"max_threads": 64}"#)?)?;
/// assert!(toml::to_string(&pool.config())?.contains("max_threads = 64"));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Config {
    /// The pool's name. It cannot change while the pool runs.
    pub name: Option<String>,
    /// The threads that stay when the pool is idle.
    pub core_threads: Option<usize>,
    /// The most threads.
    pub max_threads: Option<usize>,
    /// How long a spare thread stays idle: `"30s"`, `"1 min"`, `"1h 30m"` or `"forever"`.
    pub keep_alive: Option<Duration>,
    /// Whether core threads time out too.
    pub core_timeout: Option<bool>,
    /// How many tasks may wait: a number, `"unbounded"` or `"hand-off"`.
    pub queue: Option<Queue>,
    /// When the pool grows past its core: `"queue-first"` or `"threads-first"`.
    pub growth: Option<Growth>,
    /// What a submit does when the pool is full: `"block"`, `"reject"`, `"caller-runs"`,
    /// `"discard"` or `"discard-oldest"`.
    pub on_full: Option<OnFull>,
    /// How many delayed and periodic tasks may wait.
    pub max_delayed: Option<usize>,
    /// Each thread's stack, in bytes. It cannot change while the pool runs.
    pub stack_size: Option<usize>,
    /// How many tasks of one key may wait: a number, or `"no-limit"`, which is `usize::MAX`.
    pub max_queued_per_key: Option<usize>,
    /// Whether the pool chooses its size, between `core_threads` and `max_threads`.
    pub auto_size: Option<bool>,
    /// The longest wait for which a task is still accepted: `"100ms"`, `"2s"` or `"forever"`.
    pub max_wait: Option<Duration>,
    /// How many tasks of one key may run at once.
    pub max_running_per_key: Option<usize>,
}

/// Writes the code that visits every key. A key that is missing from the list does not compile.
macro_rules! keys {
    ($($key:ident),*) => {
        impl Config {
            #[cfg(feature = "serde")]
            pub(super) const KEYS: &[&str] = &[$(stringify!($key)),*];

            /// The values, in the order of `KEYS`.
            #[cfg(feature = "serde")]
            pub(super) fn values(&mut self) -> Vec<&mut dyn crate::spelling::Value> {
                vec![$(&mut self.$key),*]
            }

            pub(super) fn fill_in(self, fallback: Self) -> Self {
                Self { $($key: self.$key.or(fallback.$key)),* }
            }
        }
    };
}

// Add a new key at the end, since compact formats store the values in this order, without their names.
keys! {
    name, core_threads, max_threads, keep_alive, core_timeout, queue, growth, on_full, max_delayed,
    stack_size, max_queued_per_key, auto_size, max_wait, max_running_per_key
}
