//! Gives equal keys the same lane.
//!
//! Comparing keys is user code, so it cannot be done under the scheduler's locks. It is done here, on
//! the submitter, and the scheduler sees only the lane.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, RandomState};

use crate::sync::{Arc, Mutex, Weak};
use crate::task::{Context, Lane, Options, RunInfo};

/// The kind of the lanes that are numbered by a key's hash. The kinds below it are for integers.
const HASHED: u8 = 5;

/// The keys that some task has now.
#[derive(Default)]
pub(crate) struct Keys {
    hasher: RandomState,
    in_use: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    /// By hash and serial number. It is a tree, since a hash table would keep the memory of a burst.
    keys: BTreeMap<(u64, u64), Weak<Key>>,
    last_serial: u64,
}

/// One distinct key, shared by the tasks that have it.
struct Key {
    hash: u64,
    serial: u64,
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
        if let Some(lane) = integer_lane(&key) {
            options.lane = Some(lane);
            return;
        }
        // A literal and a `String` that read the same must not run side by side.
        let key = match (&key as &dyn Any).downcast_ref::<&str>() {
            Some(text) => self.find_or_add((*text).to_owned()),
            None => self.find_or_add(key),
        };
        options.lane = Some(key.lane);
        options.contexts.push(KeyInUse(key));
    }

    fn find_or_add<K: Hash + Eq + Send + 'static>(self: &Arc<Self>, value: K) -> Arc<Key> {
        let hash = self.hasher.hash_one((TypeId::of::<K>(), &value));
        // Each key with this hash is compared outside the lock. Serial numbers are given under it, so a
        // key that is added meanwhile comes after those that have been compared.
        let mut compared = 0;
        loop {
            let mut in_use = self.in_use.lock();
            let mut later = in_use.keys.range((hash, compared + 1)..=(hash, u64::MAX));
            let Some(candidate) = later.find_map(|(_, key)| key.upgrade()) else {
                // A key leaves the table before the `on_done` callback of its last task runs. The hash
                // gives it the same lane again, so the next task still waits for that callback.
                let lane =
                    if compared == 0 { Lane::numbered(HASHED, hash) } else { Lane::unique(1) };
                in_use.last_serial += 1;
                let (serial, value) = (in_use.last_serial, Mutex::new(Box::new(value) as _));
                let key = Arc::new(Key { hash, serial, lane, value, keys: Arc::clone(self) });
                in_use.keys.insert((hash, serial), Arc::downgrade(&key));
                return key;
            };
            drop(in_use);
            if candidate.value.lock().downcast_ref() == Some(&value) {
                return candidate;
            }
            compared = candidate.serial;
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
    (0..).zip(as_each_type).find_map(|(kind, number)| Some(Lane::numbered(kind, number?)))
}

/// Keeps a key in the table for as long as its task exists.
struct KeyInUse(Arc<Key>);

impl Context for KeyInUse {
    fn around(&mut self, _: &RunInfo<'_>, run: &mut dyn FnMut()) {
        run();
    }
}

impl Drop for KeyInUse {
    fn drop(&mut self) {
        // A submitter that finds the key gone may make a new lane. It has taken this lock too, so its
        // task sees all that this one did.
        drop(self.0.keys.in_use.lock());
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        self.keys.in_use.lock().keys.remove(&(self.hash, self.serial));
    }
}
