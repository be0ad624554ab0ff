//! What can go wrong: a bad setting, a refused task, a task with no result.

mod config;
mod join;
mod run;
mod submit;

pub use config::ConfigError;
pub use join::{Cancelled, JoinError, JoinErrorKind};
pub(crate) use join::{PanicPayload, panic_message};
pub use run::{RunError, RunErrorKind};
pub(crate) use submit::Refusal;
pub use submit::{SubmitError, SubmitErrorKind};
