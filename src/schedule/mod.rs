//! What a pool needs in order to run tasks by the clock or by key. Neither costs anything until used.

mod chores;
mod clock;
mod keys;
mod period;
mod timer;

pub(crate) use keys::{Keys, Share};
pub(crate) use period::Period;
pub(crate) use timer::{AlarmId, Timer};
