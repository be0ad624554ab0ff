//! Carrying thread-local context from a submitter to its task.

use std::any::Any;

use super::Capture;
use crate::sync::Arc;
use crate::task::Wrap;

/// The two halves of [`Builder::context`](crate::Builder::context).
pub(crate) struct Context<Take, Restore> {
    pub(crate) capture: Take,
    pub(crate) restore: Arc<Restore>,
}

struct Captured<C, Restore> {
    value: C,
    restore: Arc<Restore>,
}

impl<Take, Restore, C, G> Capture for Context<Take, Restore>
where
    Take: Fn() -> C + Send + Sync,
    Restore: Fn(&C) -> G + Send + Sync + 'static,
    C: Send + 'static,
    G: 'static,
{
    fn capture(&self) -> Option<Box<dyn Wrap>> {
        Some(Box::new(Captured { value: (self.capture)(), restore: Arc::clone(&self.restore) }))
    }
}

impl<Restore, C, G> Wrap for Captured<C, Restore>
where
    Restore: Fn(&C) -> G + Send + Sync,
    C: Send,
    G: 'static,
{
    fn enter(&mut self) -> Option<Box<dyn Any>> {
        Some(Box::new((self.restore)(&self.value)))
    }
}
