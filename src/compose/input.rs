//! The input of a map, and whether it is slow to read.

use std::iter::Fuse;
use std::time::Duration;

use crate::sync::Time;

/// A read that takes longer than this is slow.
const SLOW: Duration = Duration::from_millis(1);
/// Reading the clock costs more than a quick read does, so at most this many go untimed in a row.
const MAX_UNTIMED: u8 = 16;

pub(super) struct Input<I> {
    items: Fuse<I>,
    slow_in_a_row: u8,
    quick_in_a_row: u8,
    /// How many more reads are not timed.
    untimed: u8,
}

impl<I> Input<I> {
    /// One slow read is not enough, since the thread may just have lost its CPU.
    pub(super) fn is_slow(&self) -> bool {
        self.slow_in_a_row >= 2
    }
}

impl<I: Iterator> Input<I> {
    pub(super) fn new(items: I) -> Self {
        Self { items: items.fuse(), slow_in_a_row: 0, quick_in_a_row: 0, untimed: 0 }
    }
}

impl<I: Iterator> Iterator for Input<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        if self.untimed > 0 {
            self.untimed -= 1;
            return self.items.next();
        }
        let start = Time::now();
        let item = self.items.next();
        if Time::now().since(start) > SLOW {
            (self.slow_in_a_row, self.quick_in_a_row) = (self.slow_in_a_row.saturating_add(1), 0);
        } else {
            self.untimed = self.quick_in_a_row;
            (self.slow_in_a_row, self.quick_in_a_row) =
                (0, MAX_UNTIMED.min(self.quick_in_a_row + 1));
        }
        item
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }
}
