//! The input of a map, and whether it is slow to read.

use std::iter::Fuse;
use std::time::Duration;

use crate::sync::Time;

/// A read that takes longer than this is slow.
const SLOW: Duration = Duration::from_millis(1);
/// The input counts as quick again after this many quick reads in a row. So one that fetches short pages
/// stays slow. From then on only one read in this many is timed, since the clock costs more than a read.
const QUICK_RUN: u8 = 16;

pub(super) struct Input<I> {
    items: Fuse<I>,
    /// Since the input last counted as quick.
    slow_reads: u8,
    quick_in_a_row: u8,
    /// How many more reads are not timed.
    untimed: u8,
}

impl<I> Input<I> {
    /// One slow read is not enough, since the thread may just have lost its CPU.
    pub(super) fn is_slow(&self) -> bool {
        self.slow_reads >= 2
    }
}

impl<I: Iterator> Input<I> {
    pub(super) fn new(items: I) -> Self {
        Self { items: items.fuse(), slow_reads: 0, quick_in_a_row: 0, untimed: 0 }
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
            (self.slow_reads, self.quick_in_a_row) = (self.slow_reads.saturating_add(1), 0);
        } else if self.quick_in_a_row < QUICK_RUN {
            self.quick_in_a_row += 1;
        } else {
            (self.slow_reads, self.untimed) = (0, QUICK_RUN);
        }
        item
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }
}
