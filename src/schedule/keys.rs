//! Gives equal keys the same lane, for as long as any task has one of them.

use std::any::Any;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, RandomState};

use crate::sync::{Arc, Mutex, Weak};
use crate::task::{Lane, LaneId, Wrap};

#[derive(Default)]
pub(crate) struct Keys {
    hasher: RandomState,
    /// By hash. A tree, since a hash table would keep the memory of a burst.
    live: Mutex<BTreeMap<(u64, LaneId), Weak<Key>>>,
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
    pub(crate) fn intern<K: Hash + Eq + Send + 'static>(self: &Arc<Self>, value: K) -> Share {
        // A literal and a `String` that read the same must not run side by side.
        match (&value as &dyn Any).downcast_ref::<&str>() {
            Some(text) => Share(self.find_or_add((*text).to_owned())),
            None => Share(self.find_or_add(value)),
        }
    }

    fn find_or_add<K: Hash + Eq + Send + 'static>(self: &Arc<Self>, value: K) -> Arc<Key> {
        let hash = self.hasher.hash_one(&value);
        // `Eq` is user code, so each candidate is compared outside the lock. Lanes are numbered
        // under it, so one that is added meanwhile comes after those already compared.
        let mut from = LaneId::MIN;
        loop {
            let mut live = self.live.lock();
            let Some(candidate) =
                live.range((hash, from)..=(hash, LaneId::MAX)).find_map(|(_, key)| key.upgrade())
            else {
                let (lane, value) = (Lane::new(1), Mutex::new(Box::new(value) as _));
                let key = Arc::new(Key { hash, lane, value, keys: Arc::clone(self) });
                live.insert((hash, lane.id), Arc::downgrade(&key));
                return key;
            };
            drop(live);
            if candidate.value.lock().downcast_ref() == Some(&value) {
                return candidate;
            }
            from = candidate.lane.id.saturating_add(1);
        }
    }
}

/// One task's share of a key.
pub(crate) struct Share(Arc<Key>);

impl Share {
    pub(crate) fn lane(&self) -> Lane {
        self.0.lane
    }
}

impl Wrap for Share {}

impl Drop for Share {
    fn drop(&mut self) {
        // A submitter that finds the key gone makes a new lane. It has been through this lock, and
        // so its task comes after all that this one did.
        drop(self.0.keys.live.lock());
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        self.keys.live.lock().remove(&(self.hash, self.lane.id));
    }
}
