//! When a task runs.

mod combined;
mod delay;
mod expiry;
mod key;
mod pause;
mod periodic;
mod priority;
mod timeout;

use std::time::Duration;

use ebbpool::SharedPool;

use crate::support;

const TICK: Duration = Duration::from_millis(1);

/// Returns once the pool's timer has dealt with all that was due within `time` from now.
#[track_caller]
fn let_pass(pool: &SharedPool, time: Duration) {
    let marker = pool.task().delay(support::HOUR).expires_in(time).submit(|| ()).unwrap();
    assert_eq!(support::failure(marker.join()), ebbpool::JoinErrorKind::Expired);
}
