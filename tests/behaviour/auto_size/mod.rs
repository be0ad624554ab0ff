//! `auto_size` and `max_wait` on real threads. The controller's choices are tested in virtual time, in
//! the package `simulation`.

mod failures;
mod max_wait;
mod thread_limit;
#[cfg(target_os = "linux")]
mod ticks;
