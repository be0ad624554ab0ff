//! The tasks that workloads submit.

use crate::pools::Task;
use crate::tally;

/// The usual task. It captures 16 bytes, and uses them all.
pub fn tiny(id: u64) -> impl Task {
    let task = tiny_with_result(id);
    move || _ = task()
}

/// The same, returning its id.
pub fn tiny_with_result(id: u64) -> impl Task<u64> {
    let words = [id; 2];
    move || tally::record(words[0] & words[1])
}
