//! Running a task inside its submitter's `tracing` span.

use std::any::Any;
use std::mem;

use tracing::Span;
use tracing::dispatcher::{self, DefaultGuard};

use crate::sync::contain;
use crate::task::Wrap;

struct Carried(Span);

/// The submitter's span, if it is in one.
#[inline]
pub(super) fn current() -> Option<Box<dyn Wrap>> {
    let span = contain(Span::current)?;
    (!span.is_disabled()).then(|| Box::new(Carried(span)) as _)
}

impl Carried {
    /// The span's subscriber goes with it, since it may be the default on the submitter alone.
    fn install_subscriber(&self) -> Option<DefaultGuard> {
        self.0.with_subscriber(|(_, subscriber)| dispatcher::set_default(subscriber))
    }
}

impl Wrap for Carried {
    fn enter(&mut self) -> Option<Box<dyn Any>> {
        let subscriber = self.install_subscriber();
        Some(Box::new((self.0.clone().entered(), subscriber)))
    }
}

impl Drop for Carried {
    fn drop(&mut self) {
        // A span that closes tells its parent so through the thread's default subscriber.
        let _subscriber = self.install_subscriber();
        drop(mem::replace(&mut self.0, Span::none()));
    }
}
