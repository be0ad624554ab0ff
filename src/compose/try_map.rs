//! A parallel map whose function can fail.

use std::fmt;
use std::iter::FusedIterator;

use super::map::Map;
use super::scope::Scope;
use super::stop::{self, Stop, Watched};
use crate::error::JoinError;
use crate::pool::SharedPool;
use crate::sync::Mutex;

/// A [`Map`] whose function returns a `Result`, with one error type for the function and the pool.
///
/// ```
/// let pool = ebbpool::Pool::new();
/// let texts = pool.try_map(["Cargo.toml", "missing.toml"], std::fs::read_to_string);
/// let error = texts.collect::<std::io::Result<Vec<_>>>().unwrap_err();
/// assert_eq!(error.kind(), std::io::ErrorKind::NotFound);
/// ```
#[must_use = "a map is lazy, and does nothing until it is iterated"]
pub struct TryMap<'a, I, T, E> {
    /// An item that was stopped gives `None`.
    map: Map<'a, Watched<I>, Option<Result<T, E>>>,
    stop: Stop,
    /// With `stop_on_error`, it waits here until the other tasks have ended.
    error: Option<E>,
}

/// # Mapping
impl SharedPool {
    /// As [`map`](Self::map), for a function that can fail. See [`TryMap`].
    pub fn try_map<I, F, T, E>(&self, items: I, f: F) -> TryMap<'static, I::IntoIter, T, E>
    where
        I: IntoIterator<Item: Send + 'static>,
        F: Fn(I::Item) -> Result<T, E> + Send + Sync + 'static,
        T: Send + 'static,
        E: From<JoinError> + Send + 'static,
    {
        let items = Watched { items: items.into_iter(), stop: Stop::default(), read: 0 };
        let f = move |(outcome, item)| stop::run(outcome, || f(item));
        TryMap { stop: items.stop.clone(), map: self.map(items, f), error: None }
    }
}

impl<'scope> Scope<'scope, '_> {
    /// As [`SharedPool::try_map`], for items, a function or results that borrow.
    pub fn try_map<I, F, T, E>(&'scope self, items: I, f: F) -> TryMap<'scope, I::IntoIter, T, E>
    where
        I: IntoIterator<Item: Send + 'scope>,
        F: Fn(I::Item) -> Result<T, E> + Send + Sync + 'scope,
        T: Send + 'scope,
        E: From<JoinError> + Send + 'scope,
    {
        let items = Watched { items: items.into_iter(), stop: Stop::default(), read: 0 };
        let f = move |(outcome, item)| stop::run(outcome, || f(item));
        TryMap { stop: items.stop.clone(), map: self.map(items, f), error: None }
    }
}

impl<I: Iterator, T, E> TryMap<'_, I, T, E> {
    /// As [`Map::window`].
    pub fn window(self, items: usize) -> Self {
        Self { map: self.map.window(items), ..self }
    }

    /// As [`Map::unordered`].
    pub fn unordered(self) -> Self {
        Self { map: self.map.unordered(), ..self }
    }

    /// Ends the map at its first error or panic. Call it before the first result is read.
    ///
    /// Once an item has failed, no later one starts. The later ones that are running get the
    /// [cancel signal](crate::is_cancelled), and their errors and panics are dropped. Earlier items finish.
    ///
    /// The error is the last thing yielded, and comes only when no task of the map still runs. If the map is
    /// unordered, the later items that succeeded anyway come before it. While the input waits, as a channel
    /// does, so does the error.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let names = ["Cargo.toml", "missing.toml", "README.md"];
    /// let read: Vec<_> = pool.try_map(names, std::fs::read).stop_on_error().collect();
    /// assert!(matches!(read[..], [Ok(_), Err(_)]));
    /// ```
    pub fn stop_on_error(self) -> Self {
        self.stop.get_or_init(Mutex::default);
        self
    }
}

impl<I: Iterator, T, E: From<JoinError>> Iterator for TryMap<'_, I, T, E> {
    type Item = Result<T, E>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let stop = self.stop.get();
            self.map.is_stopped |= stop.is_some_and(|items| items.lock().first_failed.is_some());
            let Some(result) = self.map.next() else { return self.error.take().map(Err) };
            match result.unwrap_or_else(|error| Some(Err(error.into()))) {
                Some(Ok(value)) if self.error.is_none() || !self.map.is_ordered() => {
                    return Some(Ok(value));
                }
                Some(Ok(_)) | None => {}
                Some(Err(error)) => {
                    self.map.record_failure();
                    if stop.is_none() {
                        return Some(Err(error));
                    }
                    self.map.is_stopped = true;
                    self.error.get_or_insert(error);
                }
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = self.map.size_hint();
        if self.stop.get().is_some() {
            (0, most.and_then(|most| most.checked_add(1)))
        } else {
            (least, most)
        }
    }
}

impl<I: Iterator, T, E: From<JoinError>> FusedIterator for TryMap<'_, I, T, E> {}

impl<I, T, E> fmt::Debug for TryMap<'_, I, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TryMap").field(&self.map).finish()
    }
}
