//! An executor that can be nested. A pool that can start no thread runs its tasks inside the future that
//! waits for it, and those tasks may await too. `futures_executor` would refuse that.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};

struct SendOnWake(mpsc::Sender<()>);

impl Wake for SendOnWake {
    fn wake(self: Arc<Self>) {
        _ = self.0.send(());
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (wake, woken) = mpsc::channel();
    let (mut future, waker) = (pin!(future), Waker::from(Arc::new(SendOnWake(wake))));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => woken.recv().unwrap(),
        }
    }
}
