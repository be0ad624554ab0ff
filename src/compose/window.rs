//! How far a map reads ahead.
//!
//! The default window widens when the reader has to wait, and narrows when the results wait for the reader.
//! Its limit is a few items for each thread. For short items the limit is about a millisecond of work,
//! since the reader would otherwise sleep and wake for every few, and that costs more than they do.

use std::time::Duration;

use crate::settings::Settings;
use crate::sync::Time;

/// One item for the reader, and one that is made meanwhile.
const NARROWEST: usize = 2;
/// The usual limit, so that one slow item leaves no thread idle.
pub(super) const ITEMS_PER_THREAD: usize = 4;
/// A pool with no real limit on its threads still needs one on its window.
const MAX_THREADS_COUNTED: usize = 1024;
/// The limit for short items. It also leaves half of the queue, which others may need too.
const WIDEST: usize = 512;
/// The limit doubles if that many results are taken in less time than this.
const SHORT: Duration = Duration::from_millis(1);
/// It halves if that takes longer than this.
const LONG: Duration = Duration::from_millis(8);

pub(super) struct Window {
    size: usize,
    narrowest: usize,
    /// The limit on `size`, and the bounds within which that follows the time of the items.
    limit: usize,
    usual_limit: usize,
    highest_limit: usize,
    /// How many results have been taken since `since`.
    taken: usize,
    since: Option<Time>,
}

impl Window {
    pub(super) fn default_for(settings: &Settings) -> Self {
        let limit = settings.max.min(MAX_THREADS_COUNTED) * ITEMS_PER_THREAD;
        let highest_limit = limit.max(WIDEST.min(settings.capacity() / 2));
        Self { size: NARROWEST, narrowest: NARROWEST, highest_limit, ..Self::exactly(limit) }
    }

    pub(super) fn exactly(size: usize) -> Self {
        let (narrowest, limit, usual_limit, highest_limit) = (size, size, size, size);
        Self { size, narrowest, limit, usual_limit, highest_limit, taken: 0, since: None }
    }

    #[inline]
    pub(super) fn size(&self) -> usize {
        self.size
    }

    pub(super) fn can_widen(&self) -> bool {
        self.size < self.limit
    }

    pub(super) fn widen_to(&mut self, size: usize) {
        self.size = self.size.max(size);
    }

    /// The reader of short items is quick, so their results do not wait long.
    pub(super) fn narrow(&mut self) {
        if !self.has_short_items() {
            self.size = self.narrowest.max(self.size - 1);
        }
    }

    /// Whether the items have proved so short that the limit has risen.
    #[inline]
    pub(super) fn has_short_items(&self) -> bool {
        self.limit > self.usual_limit
    }

    #[inline]
    pub(super) fn count_result(&mut self) {
        self.taken += 1;
        if self.taken >= self.limit && self.highest_limit > self.usual_limit {
            self.adapt_limit();
        }
    }

    fn adapt_limit(&mut self) {
        let now = Time::now();
        match self.since.replace(now).map(|since| now.since(since)) {
            Some(time) if time < SHORT => self.limit = self.highest_limit.min(2 * self.limit),
            Some(time) if time > LONG => self.limit = self.usual_limit.max(self.limit / 2),
            _ => {}
        }
        (self.size, self.taken) = (self.size.min(self.limit), 0);
    }
}
