//! How far a map reads ahead.
//!
//! With short items and a narrow window, the consumer would sleep and wake for every few items, and
//! that costs more than they do. So the default window widens until it holds about a millisecond of work.

use std::time::Duration;

use crate::settings::Settings;
use crate::sync::Time;

/// The default starts at this many items for each thread, so that one slow item leaves no thread idle.
const ITEMS_PER_THREAD: usize = 4;
/// A pool with no real limit on its threads still needs one on its window.
const MAX_THREADS_COUNTED: usize = 1024;
/// It widens no further than this, nor beyond half of the queue, which others may need too.
const WIDEST: usize = 512;
/// It doubles if a window of results is taken in less time than this.
const SHORT: Duration = Duration::from_millis(1);
/// It halves if that takes longer than this.
const LONG: Duration = Duration::from_millis(8);

pub(super) struct Window {
    size: usize,
    narrowest: usize,
    widest: usize,
    /// How many results have been taken since `since`.
    taken: usize,
    since: Option<Time>,
}

impl Window {
    pub(super) fn default_for(settings: &Settings) -> Self {
        let size = settings.max.min(MAX_THREADS_COUNTED) * ITEMS_PER_THREAD;
        Self { widest: size.max(WIDEST.min(settings.capacity() / 2)), ..Self::exactly(size) }
    }

    pub(super) fn exactly(size: usize) -> Self {
        Self { size, narrowest: size, widest: size, taken: 0, since: None }
    }

    #[inline]
    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// Whether the items have proved so short that it has widened.
    #[inline]
    pub(super) fn has_short_items(&self) -> bool {
        self.size > self.narrowest
    }

    #[inline]
    pub(super) fn count_result(&mut self) {
        self.taken += 1;
        if self.taken >= self.size && self.widest > self.narrowest {
            self.adapt();
        }
    }

    fn adapt(&mut self) {
        let now = Time::now();
        match self.since.replace(now).map(|since| now.since(since)) {
            Some(time) if time < SHORT => self.size = self.widest.min(2 * self.size),
            Some(time) if time > LONG => self.size = self.narrowest.max(self.size / 2),
            _ => {}
        }
        self.taken = 0;
    }
}
