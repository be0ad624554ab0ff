//! A doubly linked list through the items of a slab, so that any item can be removed at once.

use slab::Slab;

/// An item's key in the slab. It is half the size of a `usize`, since each job stores six of them.
pub(super) type Key = u32;

const NONE: Key = Key::MAX;

/// An item's neighbours in one list.
#[derive(Clone, Copy)]
pub(super) struct Links {
    previous: Key,
    next: Key,
}

impl Links {
    pub(super) const UNLINKED: Self = Self { previous: NONE, next: NONE };

    pub(super) fn next(self) -> Option<Key> {
        (self.next != NONE).then_some(self.next)
    }

    /// Call it when the items have moved in the slab.
    pub(super) fn follow(&mut self, new_key: impl Fn(Key) -> Key) {
        (self.previous, self.next) = (new_key(self.previous), new_key(self.next));
    }
}

/// Each method takes the slab, and a function that finds this list's links in an item.
#[derive(Clone, Copy)]
pub(super) struct List {
    first: Key,
    last: Key,
}

impl Default for List {
    fn default() -> Self {
        Self { first: NONE, last: NONE }
    }
}

impl List {
    pub(super) fn first(&self) -> Option<Key> {
        (self.first != NONE).then_some(self.first)
    }

    /// As [`Links::follow`].
    pub(super) fn follow(&mut self, new_key: impl Fn(Key) -> Key) {
        (self.first, self.last) = (new_key(self.first), new_key(self.last));
    }

    #[inline]
    pub(super) fn push<T>(
        &mut self,
        items: &mut Slab<T>,
        links: fn(&mut T) -> &mut Links,
        key: Key,
    ) {
        *links(&mut items[key as usize]) = Links { previous: self.last, next: NONE };
        match self.last {
            NONE => self.first = key,
            last => links(&mut items[last as usize]).next = key,
        }
        self.last = key;
    }

    /// Joins the neighbours of an item that leaves this list. `old` are its links.
    #[inline]
    pub(super) fn unlink<T>(
        &mut self,
        items: &mut Slab<T>,
        links: fn(&mut T) -> &mut Links,
        old: Links,
    ) {
        match old.previous {
            NONE => self.first = old.next,
            previous => links(&mut items[previous as usize]).next = old.next,
        }
        match old.next {
            NONE => self.last = old.previous,
            next => links(&mut items[next as usize]).previous = old.previous,
        }
    }
}
