//! A pool's settings as data, to build a pool from and to apply while it runs.

mod keys;
#[cfg(feature = "serde")]
mod read;
#[cfg(feature = "serde")]
mod write;

pub use keys::Config;

use crate::error::ConfigError;
use crate::pool::{Builder, Pool, SharedPool};
use crate::settings::{OnFull, Settings};

impl Config {
    /// Makes a pool, with the default for each absent key.
    ///
    /// # Errors
    /// Those of [`Builder::build`].
    pub fn build(&self) -> Result<Pool, ConfigError> {
        self.builder().build()
    }

    /// A builder with these settings, to which hooks can be added.
    pub fn builder(&self) -> Builder {
        Pool::builder().config(self)
    }

    /// These settings, with each absent key taken from `fallback`. Over a fixed size, one thread count
    /// stands for both, as in [`apply`](SharedPool::apply).
    ///
    /// ```
    /// let mut defaults = ebbpool::Config::default();
    /// defaults.core_threads = Some(2);
    /// defaults.max_threads = Some(8);
    /// let mut config = ebbpool::Config::default();
    /// config.max_threads = Some(16);
    ///
    /// let config = config.or(&defaults);
    /// assert_eq!((config.core_threads, config.max_threads), (Some(2), Some(16)));
    /// ```
    #[must_use]
    pub fn or(mut self, fallback: &Config) -> Config {
        (self.core_threads, self.max_threads) = self.threads_over(
            fallback.core_threads,
            fallback.max_threads,
            fallback.auto_size == Some(true),
        );
        self.fill_in(fallback.clone())
    }

    /// The thread counts that result from these over `core` and `max`. A fixed size stays fixed,
    /// unless the pool is to size itself.
    fn threads_over(
        &self,
        core: Option<usize>,
        max: Option<usize>,
        auto_size: bool,
    ) -> (Option<usize>, Option<usize>) {
        let is_fixed = core.is_some() && core == max && !self.auto_size.unwrap_or(auto_size);
        match (self.core_threads, self.max_threads) {
            (Some(size), None) if is_fixed => (Some(size), Some(size.max(1))),
            (None, Some(size)) if is_fixed => (Some(size), Some(size)),
            (new_core, new_max) => (new_core.or(core), new_max.or(max)),
        }
    }

    /// Writes each value that is present, and that can change while a pool runs.
    fn write_to(&self, to: &mut Settings) {
        *to = Settings {
            core: self.core_threads.unwrap_or(to.core),
            max: self.max_threads.unwrap_or(to.max),
            keep_alive: self.keep_alive.unwrap_or(to.keep_alive),
            core_timeout: self.core_timeout.unwrap_or(to.core_timeout),
            queue: self.queue.or(to.queue),
            growth: self.growth.or(to.growth),
            on_full: self.on_full.as_ref().unwrap_or(&to.on_full).clone(),
            max_delayed: self.max_delayed.unwrap_or(to.max_delayed),
            max_queued_per_key: self.max_queued_per_key.unwrap_or(to.max_queued_per_key),
            auto_size: self.auto_size.unwrap_or(to.auto_size),
            max_wait: self.max_wait.unwrap_or(to.max_wait),
            max_running_per_key: self.max_running_per_key.unwrap_or(to.max_running_per_key),
        };
    }
}

/// # Settings as data
impl Builder {
    /// Sets each key that `config` has. Call it last to let a file override the program's choices.
    /// Over a fixed size, one thread count stands for both, as in [`apply`](SharedPool::apply).
    ///
    /// ```
    /// let mut config = ebbpool::Config::default();
    /// config.max_threads = Some(2);
    /// let pool = ebbpool::Pool::fixed(4).config(&config).build()?;
    /// assert_eq!(pool.config().core_threads, Some(2));
    /// # Ok::<(), ebbpool::ConfigError>(())
    /// ```
    pub fn config(mut self, config: &Config) -> Self {
        config.write_to(&mut self.settings);
        (self.core, self.max) = config.threads_over(self.core, self.max, self.settings.auto_size);
        if let Some(name) = &config.name {
            self = self.name(name);
        }
        if let Some(bytes) = config.stack_size {
            self = self.stack_size(bytes);
        }
        self
    }
}

/// # Settings as data
impl SharedPool {
    /// Changes every setting that `config` has, in one step.
    ///
    /// An absent key keeps the value that it has now. But a pool of fixed size, given only one of
    /// `core_threads` and `max_threads`, takes that number for both, as a new pool would. To have
    /// absent keys go back to defaults of yours, apply [`config.or(&defaults)`](Config::or).
    ///
    /// # Errors
    /// The outcome would be refused by [`Builder::build`], or `name` or `stack_size` differs from
    /// the pool's. Then nothing changes.
    pub fn apply(&self, config: &Config) -> Result<(), ConfigError> {
        let stack_size = self.scheduler().hooks().stack_size;
        unchanged("name", config.name.as_deref(), Some(self.name()))?;
        unchanged("stack_size", config.stack_size, stack_size)?;
        self.configure(|settings| {
            let (core_threads, max_threads) =
                config.threads_over(Some(settings.core), Some(settings.max), settings.auto_size);
            Config { core_threads, max_threads, ..config.clone() }.write_to(settings);
        })
    }

    /// The settings in force. A custom `on_full` and the default stack size are left out, since no
    /// file can hold them.
    pub fn config(&self) -> Config {
        let settings = self.scheduler().read_settings(Settings::clone);
        Config {
            name: Some(self.name().to_owned()),
            core_threads: Some(settings.core),
            max_threads: Some(settings.max),
            keep_alive: Some(settings.keep_alive),
            core_timeout: Some(settings.core_timeout),
            queue: Some(settings.queue.unwrap_or_default()),
            growth: Some(settings.growth.unwrap_or_default()),
            on_full: Some(settings.on_full).filter(|policy| !matches!(policy, OnFull::Custom(_))),
            max_delayed: Some(settings.max_delayed),
            stack_size: self.scheduler().hooks().stack_size,
            max_queued_per_key: Some(settings.max_queued_per_key),
            auto_size: Some(settings.auto_size),
            max_wait: Some(settings.max_wait),
            max_running_per_key: Some(settings.max_running_per_key),
        }
    }
}

/// Refuses a new value for a setting that is fixed once the pool is built.
fn unchanged<T: PartialEq + std::fmt::Debug>(
    setting: &'static str,
    wanted: Option<T>,
    current: Option<T>,
) -> Result<(), ConfigError> {
    let Some(wanted) = wanted else {
        return Ok(());
    };
    let current = match current {
        Some(current) if current == wanted => return Ok(()),
        Some(current) => format!("{current:?}"),
        None => "the default".to_owned(),
    };
    let message = format!(
        "cannot change from {current} to {wanted:?} while the pool runs: change it back, or restart"
    );
    Err(ConfigError::new(setting, message))
}
