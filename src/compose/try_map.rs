//! A parallel map whose function can fail.

use std::fmt;
use std::iter::FusedIterator;

use super::map::Map;
use super::scope::Scope;
use crate::error::JoinError;
use crate::pool::SharedPool;

/// A [`Map`] whose function returns a `Result`, with one error type for the function and the pool.
///
/// ```
/// let pool = ebbpool::Pool::new();
/// let texts = pool.try_map(["Cargo.toml", "missing.toml"], std::fs::read_to_string);
/// let error = texts.collect::<std::io::Result<Vec<_>>>().unwrap_err();
/// assert_eq!(error.kind(), std::io::ErrorKind::NotFound);
/// ```
#[must_use = "a map is lazy, and does nothing until it is iterated"]
pub struct TryMap<'a, I, T, E>(Map<'a, I, Result<T, E>>);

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
        TryMap(self.map(items, f))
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
        TryMap(self.map(items, f))
    }
}

impl<I: Iterator, T, E> TryMap<'_, I, T, E> {
    /// As [`Map::window`].
    pub fn window(self, items: usize) -> Self {
        Self(self.0.window(items))
    }

    /// As [`Map::unordered`].
    pub fn unordered(self) -> Self {
        Self(self.0.unordered())
    }
}

impl<I: Iterator, T, E: From<JoinError>> Iterator for TryMap<'_, I, T, E> {
    type Item = Result<T, E>;

    fn next(&mut self) -> Option<Self::Item> {
        let result = self.0.next()?.unwrap_or_else(|error| Err(error.into()));
        if result.is_err() {
            self.0.record_failure();
        }
        Some(result)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<I: Iterator, T, E: From<JoinError>> FusedIterator for TryMap<'_, I, T, E> {}

impl<I, T, E> fmt::Debug for TryMap<'_, I, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TryMap").field(&self.0).finish()
    }
}
