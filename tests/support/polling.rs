//! Polls a future by hand, so that a test decides who looks when.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use super::{Counter, until};

/// A future, and a count of the wake-ups since it was last polled.
pub struct Polled<'a, T> {
    future: Pin<Box<dyn Future<Output = T> + 'a>>,
    wakes: Counter,
}

impl Wake for Counter {
    fn wake(self: Arc<Self>) {
        self.bump();
    }
}

struct CallsOnWake(Box<dyn Fn() + Send + Sync>);

impl Wake for CallsOnWake {
    fn wake(self: Arc<Self>) {
        self.0();
    }
}

/// Polls `future` once, with a waker that calls `f`. It returns whether the future is pending.
pub fn wake_with(future: Pin<&mut impl Future>, f: impl Fn() + Send + Sync + 'static) -> bool {
    let waker = Waker::from(Arc::new(CallsOnWake(Box::new(f))));
    future.poll(&mut Context::from_waker(&waker)).is_pending()
}

impl<'a, T> Polled<'a, T> {
    /// Polls `future` once, which must leave it pending.
    #[track_caller]
    pub fn pending(future: impl Future<Output = T> + 'a) -> Self {
        let mut polled = Polled { future: Box::pin(future), wakes: Counter::new() };
        assert!(polled.poll().is_pending(), "the future was ready at once");
        polled
    }

    /// Each poll has a new waker, so a future that keeps an old one is never seen to wake.
    pub fn poll(&mut self) -> Poll<T> {
        self.wakes = Counter::new();
        let waker = Waker::from(Arc::new(self.wakes.clone()));
        self.future.as_mut().poll(&mut Context::from_waker(&waker))
    }

    pub fn is_woken(&self) -> bool {
        self.wakes.get() > 0
    }

    /// Polls after each wake-up, and only then, until the future is ready.
    #[track_caller]
    pub fn finish(mut self) -> T {
        loop {
            until("the future is woken", || self.is_woken());
            if let Poll::Ready(output) = self.poll() {
                return output;
            }
        }
    }
}
