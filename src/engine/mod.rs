//! The pool itself: who is idle, who to wake, when to start or retire a thread, and the five states.
//!
//! It is all safe code under two locks. Submitters take the [`Intake`] and workers the [`Outlet`],
//! so in a flood the two sides never meet. Every other decision is made by [`Engine::control`],
//! under both. `docs/design.md` argues why no wake-up is lost.

mod activity;
mod admit;
mod aide;
mod block;
mod control;
mod credit;
mod dormant;
mod home;
mod hooks;
mod intake;
mod lifecycle;
mod line;
mod membership;
mod outlet;
mod overflow;
mod pace;
mod pause;
mod roster;
mod search;
mod start;
mod stats;
mod watch;
mod work;

use std::sync::atomic::AtomicU64;

pub(crate) use admit::{Applicant, Patience};
pub(crate) use block::GiveUp;
pub(crate) use hooks::Hooks;
pub use hooks::TaskInfo;
use intake::Intake;
pub use lifecycle::State;
pub(crate) use membership::Visit;
use outlet::Outlet;
pub(crate) use roster::Seat;
pub use start::Worker;
pub use stats::Stats;
pub(crate) use watch::{Goal, Watch};

use crate::queue::{self, Lookout};
use crate::settings::Settings;
use crate::sync::{Arc, BriefLock, CachePadded, Mutex, Ordering, Weak};
use crate::task::Address;

/// Lock order: `intake`, `outlet`, then the small locks inside a task or the queue.
/// No user code runs, and no user value is dropped, under any of them.
pub(crate) struct Engine {
    intake: CachePadded<BriefLock<Intake>>,
    outlet: CachePadded<BriefLock<Outlet>>,
    /// Lets the searcher poll for work with no lock.
    lookout: Lookout,
    /// Held while ended threads are joined, so that a second waiter also waits for them.
    joining: Mutex<()>,
    /// Unlike an address, never reused.
    id: u64,
    name: String,
    label: Option<String>,
    me: Weak<Self>,
    address: Address,
}

impl Engine {
    /// The settings must be valid.
    pub(crate) fn new(name: String, settings: Settings, hooks: Hooks) -> Arc<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let (tail, backlog) = queue::queue();
        let outlet = Outlet::new(backlog, hooks.on_idle.is_some());
        Arc::new_cyclic(|me: &Weak<Self>| Self {
            label: hooks.label.clone(),
            lookout: tail.lookout(),
            intake: BriefLock::new(Intake::new(tail, settings, hooks)).into(),
            outlet: BriefLock::new(outlet).into(),
            joining: Mutex::new(()),
            id: COUNT.fetch_add(1, Ordering::Relaxed),
            name,
            me: me.clone(),
            address: Address::new(me.clone()),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// What a task needs to find this pool again.
    #[inline]
    pub(crate) fn address(&self) -> Address {
        self.address.clone()
    }

    pub(crate) fn share(&self) -> Arc<Self> {
        self.me.upgrade().expect("an engine is only ever borrowed from its Arc")
    }
}
