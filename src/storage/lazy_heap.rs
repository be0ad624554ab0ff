//! A priority queue for items that mostly arrive in order, and that may be removed at any time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::mem;

/// Keys of items that are stored elsewhere, the lowest rank first.
///
/// Removing an item leaves a stale entry here, so it needs no search. The methods that may meet such
/// an entry take `is_current`, which tells whether an entry still stands for an item.
pub(crate) struct LazyHeap<Rank, Key> {
    /// The entries that arrived in order. These cost nothing to sort.
    in_order: VecDeque<(Rank, Key)>,
    others: BinaryHeap<Reverse<(Rank, Key)>>,
    /// How many items there are.
    len: usize,
}

impl<Rank: Ord + Copy, Key: Ord + Copy> Default for LazyHeap<Rank, Key> {
    fn default() -> Self {
        Self { in_order: VecDeque::new(), others: BinaryHeap::new(), len: 0 }
    }
}

impl<Rank: Ord + Copy, Key: Ord + Copy> LazyHeap<Rank, Key> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub(crate) fn insert(&mut self, rank: Rank, key: Key) {
        self.len += 1;
        if self.in_order.back().is_none_or(|&(last, _)| last <= rank) {
            self.in_order.push_back((rank, key));
        } else {
            self.others.push(Reverse((rank, key)));
        }
    }

    /// The item of the lowest rank. It stays until it is removed.
    #[inline]
    pub(crate) fn first(&mut self, is_current: impl Fn(Rank, Key) -> bool) -> Option<(Rank, Key)> {
        while self.in_order.front().is_some_and(|&(rank, key)| !is_current(rank, key)) {
            self.in_order.pop_front();
        }
        while self.others.peek().is_some_and(|&Reverse((rank, key))| !is_current(rank, key)) {
            self.others.pop();
        }
        match (self.in_order.front(), self.others.peek()) {
            (Some(&first), Some(&Reverse(other))) => Some(first.min(other)),
            (first, other) => first.copied().or(other.map(|other| other.0)),
        }
    }

    /// Says that an item has been removed.
    #[inline]
    pub(crate) fn count_removal(&mut self, is_current: impl Fn(Rank, Key) -> bool) {
        self.len -= 1;
        // Most entries are stale, so each removal has paid for a look at one or two.
        if self.in_order.len() + self.others.len() > 2 * self.len + 32 {
            self.drop_stale(is_current);
        }
    }

    #[cold]
    fn drop_stale(&mut self, is_current: impl Fn(Rank, Key) -> bool) {
        self.in_order.retain(|&(rank, key)| is_current(rank, key));
        let mut others = mem::take(&mut self.others).into_vec();
        others.retain(|&Reverse((rank, key))| is_current(rank, key));
        // An item that was removed and inserted again may have several entries.
        if self.in_order.len() + others.len() > self.len {
            let mut all = Vec::from(mem::take(&mut self.in_order));
            all.extend(others.drain(..).map(|Reverse(entry)| entry));
            all.sort_unstable();
            all.dedup();
            self.in_order = all.into();
        }
        self.others = others.into();
    }
}
