//! Gives equal keys the same lane.
//!
//! Comparing keys is user code, so it cannot be done under the scheduler's locks. It is done here, on
//! the submitter, and the scheduler sees only the lane.

use std::any::Any;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::ops::Bound::{Excluded, Unbounded};

use crate::sync::{Arc, Mutex, Weak};
use crate::task::{Context, Lane, Options, RunInfo};

/// The lane is `None` only in a search, where it comes before every lane.
type HashAndLane = (u64, Option<Lane>);

/// The keys that some task has now.
#[derive(Default)]
pub(crate) struct Keys {
    hasher: RandomState,
    /// By hash. It is a tree, since a hash table would keep the memory of a burst.
    in_use: Mutex<BTreeMap<HashAndLane, Weak<Key>>>,
}

/// One distinct key, shared by the tasks that have it.
struct Key {
    hash: u64,
    lane: Lane,
    /// The user's key need not be `Sync`.
    value: Mutex<Box<dyn Any + Send>>,
    keys: Arc<Keys>,
}

impl Keys {
    /// Puts a task in the lane of its key.
    #[inline]
    pub(crate) fn assign<K: Hash + Eq + Send + 'static>(
        self: &Arc<Self>,
        key: K,
        options: &mut Options,
    ) {
        if let Some(lane) = integer_lane(&key).or_else(|| self.text_lane(&key)) {
            options.lane = Some(lane);
            return;
        }
        let key = self.find_or_add(key);
        options.lane = Some(key.lane);
        options.contexts.push(KeyInUse(key));
    }

    /// Text needs no table either. A literal and a `String` that read the same must not run side by side.
    fn text_lane(&self, key: &dyn Any) -> Option<Lane> {
        let text =
            key.downcast_ref::<String>().map(String::as_str).or(key.downcast_ref().copied())?;
        let hash = |part: u8| self.hasher.hash_one((part, text));
        Some(Lane::Text { low: hash(0), high: hash(1) as u32 })
    }

    fn find_or_add<K: Hash + Eq + Send + 'static>(self: &Arc<Self>, value: K) -> Arc<Key> {
        let hash = self.hasher.hash_one(&value);
        // Each key with this hash is compared outside the lock. Lanes are numbered under it, so a key
        // that is added meanwhile comes after those that have been compared.
        let mut compared = None;
        loop {
            let mut in_use = self.in_use.lock();
            let later = in_use.range((Excluded((hash, compared)), Unbounded));
            let candidate = later
                .take_while(|((other, _), _)| *other == hash)
                .find_map(|(_, key)| key.upgrade());
            let Some(candidate) = candidate else {
                let (lane, value) = (Lane::new_key(), Mutex::new(Box::new(value) as _));
                let key = Arc::new(Key { hash, lane, value, keys: Arc::clone(self) });
                in_use.insert((hash, Some(lane)), Arc::downgrade(&key));
                return key;
            };
            drop(in_use);
            if candidate.value.lock().downcast_ref() == Some(&value) {
                return candidate;
            }
            compared = Some(candidate.lane);
        }
    }
}

/// An integer is its own lane, so the most usual kind of key needs no table.
#[inline]
fn integer_lane(key: &dyn Any) -> Option<Lane> {
    let as_each_type = [
        key.downcast_ref::<u64>().copied(),
        key.downcast_ref::<i64>().map(|&key| key as u64),
        key.downcast_ref::<u32>().map(|&key| key.into()),
        key.downcast_ref::<i32>().map(|&key| key as u64),
        key.downcast_ref::<usize>().map(|&key| key as u64),
    ];
    (0..).zip(as_each_type).find_map(|(kind, number)| Some(Lane::Integer { kind, number: number? }))
}

/// Keeps a key in the table for as long as its task exists.
struct KeyInUse(Arc<Key>);

impl Context for KeyInUse {
    fn around(&mut self, info: &RunInfo<'_>, run: &mut dyn FnMut()) {
        let task = info.task();
        run();
        // The lane's turn lasts through that callback, so a new task of this key must find this lane.
        if let Some(task) = task {
            task.keep_during_on_done(|| Self(Arc::clone(&self.0)));
        }
    }
}

impl Drop for KeyInUse {
    fn drop(&mut self) {
        // A submitter that finds the key gone makes a new lane. It has taken this lock too, so its
        // task sees all that this one did.
        drop(self.0.keys.in_use.lock());
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        self.keys.in_use.lock().remove(&(self.hash, Some(self.lane)));
    }
}
