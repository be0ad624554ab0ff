//! What a workload can ask of a pool. Workloads are generic over these, so they cost no dispatch.

/// A closure that a pool accepts.
pub trait Task<T = ()>: FnOnce() -> T + Send + 'static {}

impl<T, F: FnOnce() -> T + Send + 'static> Task<T> for F {}

pub trait Pool: Sync + Sized {
    const NAME: &str;
    type Handle;

    /// A pool of that many threads, with an unbounded queue.
    fn unbounded(threads: usize) -> Self;
    fn execute(&self, task: impl Task);
    fn submit(&self, task: impl Task<u64>) -> Self::Handle;
    fn join(handle: Self::Handle) -> u64;

    /// Runs one task and waits for it, by the way that is quickest on a quiet machine.
    fn call(&self, task: impl Task<u64>) -> u64 {
        Self::join(self.submit(task))
    }
}

/// A pool that can make a submitter wait for room.
pub trait BoundedPool: Pool {
    fn bounded(threads: usize, capacity: usize) -> Self;
}

/// A pool that only runs closures, so that its results must come by a channel.
pub trait PoolWithoutHandles: Sync {
    const NAME: &str;

    fn unbounded(threads: usize) -> Self;
    fn execute(&self, task: impl Task);
}

impl<P: PoolWithoutHandles> Pool for P {
    const NAME: &str = <P as PoolWithoutHandles>::NAME;
    /// The channel that is cheapest to make.
    type Handle = oneshot::Receiver<u64>;

    fn unbounded(threads: usize) -> Self {
        PoolWithoutHandles::unbounded(threads)
    }

    fn execute(&self, task: impl Task) {
        PoolWithoutHandles::execute(self, task);
    }

    fn submit(&self, task: impl Task<u64>) -> Self::Handle {
        let (sender, receiver) = oneshot::channel();
        Pool::execute(self, move || sender.send(task()).expect("the handle is kept"));
        receiver
    }

    fn join(handle: Self::Handle) -> u64 {
        handle.recv().expect("the task runs")
    }

    /// This channel costs more to make, but spins before it sleeps.
    fn call(&self, task: impl Task<u64>) -> u64 {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        Pool::execute(self, move || sender.send(task()).expect("the caller waits"));
        receiver.recv().expect("the task runs")
    }
}
