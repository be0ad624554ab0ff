//! A first-in, first-out queue with two ends, each used by one thread at a time.
//!
//! Items have positions, which count up from 0 and are never reused. They lie in blocks, so that
//! the queue grows without a copy and gives its memory back as it drains.
//!
//! 1. The [`Producer`] owns the slots from `tail` on.
//! 2. Storing `tail` with `Release` passes the slots before it to the [`Consumer`].
//! 3. The consumer's slots from `head` on are initialised: an item, or `None` where one was removed.
//! 4. The consumer returns a block only once `head` is past all of it.

use std::collections::VecDeque;
use std::mem::MaybeUninit;

use crate::sync::{Arc, AtomicU64, BLOCK_SLOTS, CachePadded, Mutex, Ordering, UnsafeCell};

const SLOTS: u64 = BLOCK_SLOTS as u64;

/// Enough that a queue of the default capacity never allocates once it has been full.
const SPARE_BLOCKS: usize = 8;

/// Aligned so that no slot lies across two cache lines.
#[repr(align(64))]
struct Block<T>([UnsafeCell<MaybeUninit<Option<T>>>; BLOCK_SLOTS]);

// SAFETY: each slot has one owner at a time (rules 1, 2 and 4), so items are moved, never shared.
unsafe impl<T: Send> Sync for Block<T> {}

impl<T> Block<T> {
    #[inline]
    fn slot(&self, position: u64) -> &UnsafeCell<MaybeUninit<Option<T>>> {
        &self.0[(position % SLOTS) as usize]
    }
}

struct Shared<T> {
    tail: CachePadded<AtomicU64>,
    blocks: Mutex<Blocks<T>>,
}

/// The blocks on their way from one end to the other.
struct Blocks<T> {
    /// Begun by the producer, oldest first, and not yet seen by the consumer.
    begun: Vec<Arc<Block<T>>>,
    spare: Vec<Arc<Block<T>>>,
}

pub(crate) fn fifo<T>() -> (Producer<T>, Consumer<T>) {
    let blocks = Blocks { begun: Vec::new(), spare: Vec::new() };
    let shared = Arc::new(Shared { tail: AtomicU64::new(0).into(), blocks: Mutex::new(blocks) });
    let producer = Producer { shared: Arc::clone(&shared), block: None, tail: 0 };
    (producer, Consumer { shared, blocks: VecDeque::new(), head: 0, tail: 0, removed: 0 })
}

pub(crate) struct Producer<T> {
    tail: u64,
    block: Option<Arc<Block<T>>>,
    shared: Arc<Shared<T>>,
}

impl<T> Producer<T> {
    /// The position that the next item will have.
    #[inline]
    pub(crate) fn position(&self) -> u64 {
        self.tail
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) {
        let block = match &self.block {
            Some(block) if !self.tail.is_multiple_of(SLOTS) => block,
            _ => self.block.insert(self.shared.begin_block()),
        };
        // SAFETY: rule 1.
        block.slot(self.tail).with_mut(|slot| unsafe { slot.write(MaybeUninit::new(Some(item))) });
        self.tail += 1;
        self.shared.tail.store(self.tail, Ordering::Release);
    }

    pub(crate) fn lookout(&self) -> Lookout<T> {
        Lookout(Arc::clone(&self.shared))
    }
}

impl<T> Shared<T> {
    #[cold]
    fn begin_block(&self) -> Arc<Block<T>> {
        let empty = |_| UnsafeCell::new(MaybeUninit::uninit());
        let mut blocks = self.blocks.lock();
        let block =
            blocks.spare.pop().unwrap_or_else(|| Arc::new(Block(std::array::from_fn(empty))));
        blocks.begun.push(Arc::clone(&block));
        drop(blocks);
        // Fetches its cache lines from the consumer's core in one burst, not one stall at a time.
        for slot in block.0.iter().step_by(2) {
            // SAFETY: rules 1 and 4.
            slot.with_mut(|slot| unsafe { slot.write(MaybeUninit::new(None)) });
        }
        block
    }
}

/// Sees pushes without holding either end.
pub(crate) struct Lookout<T>(Arc<Shared<T>>);

impl<T> Lookout<T> {
    /// A recent [`Producer::position`].
    #[inline]
    pub(crate) fn position(&self) -> u64 {
        self.0.tail.load(Ordering::Relaxed)
    }
}

pub(crate) struct Consumer<T> {
    head: u64,
    /// The tail as last read. Reading it only when `head` gets there keeps the ends apart in cache.
    tail: u64,
    /// How many slots from `head` on are `None`.
    removed: u64,
    /// The block of `head`, and those after it up to `tail` at least.
    blocks: VecDeque<Arc<Block<T>>>,
    shared: Arc<Shared<T>>,
}

impl<T> Consumer<T> {
    #[inline]
    pub(crate) fn len(&mut self) -> usize {
        self.catch_up();
        (self.tail - self.head - self.removed) as usize
    }

    /// Whether a pop would have to look at the producer's end.
    #[inline]
    pub(crate) fn has_caught_up(&self) -> bool {
        self.head == self.tail
    }

    /// As [`Self::pop`], if the item is `wanted` and nothing rare is in the way.
    #[inline(always)]
    pub(crate) fn pop_quickly(&mut self, wanted: impl FnOnce(&T) -> bool) -> Option<T> {
        let head = self.head;
        if head == self.tail || (head + 1).is_multiple_of(SLOTS) {
            return None;
        }
        let item = self.blocks[0].slot(head).with(|slot| {
            // SAFETY: rule 3. If the item is read, `head` moves on.
            unsafe {
                (*slot)
                    .assume_init_ref()
                    .as_ref()
                    .filter(|item| wanted(item))
                    .map(|item| std::ptr::read(item))
            }
        })?;
        self.head = head + 1;
        Some(item)
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        loop {
            if self.head == self.tail {
                self.catch_up();
                if self.head == self.tail {
                    return None;
                }
            }
            // SAFETY: rule 3. `head` moves on, so the slot is not read again.
            let item =
                self.blocks[0].slot(self.head).with(|slot| unsafe { slot.read().assume_init() });
            self.head += 1;
            if self.head.is_multiple_of(SLOTS) {
                self.return_block();
            }
            match item {
                Some(item) => return Some(item),
                None => self.removed -= 1,
            }
        }
    }

    /// Every few pops, shows the items that come next.
    #[inline]
    pub(crate) fn look_ahead(&mut self, see: impl Fn(&T, u64)) {
        const RUN: u64 = 16;
        if self.head.is_multiple_of(RUN) {
            for position in self.head..self.tail.min(self.head + RUN) {
                self.with_slot(position, |slot| slot.iter().for_each(|item| see(item, position)));
            }
        }
    }

    /// Takes out the item at `position`, if there is one and it is the `wanted` one.
    ///
    /// Other items may move, in order, to later positions. `moved` is told of each.
    pub(crate) fn remove(
        &mut self,
        position: u64,
        wanted: impl FnOnce(&T) -> bool,
        moved: impl Fn(&T, u64),
    ) -> Option<T> {
        let live = self.len() as u64;
        if !(self.head..self.tail).contains(&position) {
            return None;
        }
        let item = self.with_slot(position, |slot| slot.take_if(|item| wanted(item)))?;
        self.removed += 1;
        // Each removal pays for moving at most one item, so the cost of one stays flat.
        if self.removed > SLOTS.max(live) {
            self.compact(moved);
        }
        Some(item)
    }

    /// Slides the items up to the tail, and frees the blocks that this empties.
    fn compact(&mut self, moved: impl Fn(&T, u64)) {
        let mut first = self.tail;
        for position in (self.head..self.tail).rev() {
            if let Some(item) = self.with_slot(position, Option::take) {
                first -= 1;
                moved(&item, first);
                self.with_slot(first, |slot| *slot = Some(item));
            }
        }
        for _ in self.head / SLOTS..first / SLOTS {
            self.return_block();
        }
        self.head = first;
        self.removed = 0;
    }

    fn with_slot<R>(&mut self, position: u64, f: impl FnOnce(&mut Option<T>) -> R) -> R {
        assert!((self.head..self.tail).contains(&position));
        let block = &self.blocks[(position / SLOTS - self.head / SLOTS) as usize];
        // SAFETY: rules 2 and 3, and `&mut self` makes this the only reference.
        block.slot(position).with_mut(|slot| f(unsafe { (*slot).assume_init_mut() }))
    }

    #[inline]
    fn catch_up(&mut self) {
        self.tail = self.shared.tail.load(Ordering::Acquire);
        if self.tail > (self.head / SLOTS + self.blocks.len() as u64) * SLOTS {
            self.collect_blocks();
        }
    }

    #[cold]
    fn collect_blocks(&mut self) {
        let begun = &mut self.shared.blocks.lock().begun;
        self.blocks.extend(begun.drain(..));
        begun.shrink_to(4 * SPARE_BLOCKS);
    }

    #[cold]
    fn return_block(&mut self) {
        let block = self.blocks.pop_front();
        if self.blocks.len() < self.blocks.capacity() / 4 {
            self.blocks.shrink_to((2 * self.blocks.len()).max(4 * SPARE_BLOCKS));
        }
        let spare = &mut self.shared.blocks.lock().spare;
        if spare.len() < SPARE_BLOCKS {
            spare.extend(block);
        }
    }
}

impl<T> Drop for Consumer<T> {
    fn drop(&mut self) {
        while self.pop().is_some() {}
    }
}
