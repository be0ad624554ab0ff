//! A doubly linked list through the items of a slab, so that any item can be removed at once.

use slab::Slab;

/// An item's key in the slab. It is half the size of a `usize`, since each job stores four of them.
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

    /// Joins the neighbours of an item that has left the slab.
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
