//! Things that are due at a time.

/// A priority queue. In a debug build a sorted vector is several times faster than `BinaryHeap`.
pub(super) struct Events<T> {
    /// The earliest is last.
    sorted: Vec<(f64, T)>,
}

impl<T> Events<T> {
    pub(super) fn new() -> Self {
        Self { sorted: Vec::new() }
    }

    pub(super) fn push(&mut self, time: f64, event: T) {
        let sorted = self.sorted.as_slice();
        let (mut low, mut high) = (0, sorted.len());
        while low < high {
            let middle = (low + high) / 2;
            if sorted[middle].0 > time {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        self.sorted.insert(low, (time, event));
    }

    /// Infinity if there is no event.
    pub(super) fn next_time(&self) -> f64 {
        match self.sorted.as_slice() {
            [.., (time, _)] => *time,
            [] => f64::INFINITY,
        }
    }

    pub(super) fn pop(&mut self) -> T {
        self.sorted.pop().expect("an event is due").1
    }

    pub(super) fn len(&self) -> usize {
        self.sorted.len()
    }
}
