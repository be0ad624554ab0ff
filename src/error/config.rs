//! A setting that cannot work.

use std::error::Error;
use std::fmt;

/// A setting that cannot work. Its message names the setting and the remedy.
///
/// ```
/// let error = ebbpool::Pool::builder().max_threads(0).build().unwrap_err();
/// assert_eq!(error.setting(), "max_threads");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    setting: &'static str,
    message: String,
}

impl ConfigError {
    pub(crate) fn no_thread(setting: &'static str, cause: &std::io::Error) -> Self {
        let message = format!(
            "needs a thread, which could not be started ({cause}): raise the limit on threads"
        );
        Self::new(setting, message)
    }

    pub(crate) fn new(setting: &'static str, message: impl Into<String>) -> Self {
        Self { setting, message: message.into() }
    }

    /// The setting at fault, spelt as the [`Builder`](crate::Builder) method is.
    pub fn setting(&self) -> &'static str {
        self.setting
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.setting, self.message)
    }
}

impl Error for ConfigError {}
