//! What the submitters' lock guards.

use super::aide::Aides;
use super::hooks::Hooks;
use super::lifecycle::State;
use super::line::Line;
use super::membership::Visitors;
use super::roster::Roster;
use crate::queue::Tail;
use crate::settings::Settings;
use crate::sync::Arc;
use crate::task::Stowage;

/// Laid out in order, so that all that a submit touches shares the lock's cache line.
#[repr(C)]
pub(super) struct Intake {
    /// How many plain jobs may be queued with no further check.
    ///
    /// The full four steps grant it, when step 2 is sure to apply that many times. Anything that
    /// could change their answer goes through `Engine::control`, which takes it away.
    pub(super) credit: usize,
    pub(super) tail: Tail,
    pub(super) roster: Roster,
    pub(super) stowage: Stowage,
    pub(super) settings: Settings,
    pub(super) state: State,
    /// The `Pool` was dropped: only its own threads may submit, and it shuts down once idle.
    pub(super) draining: bool,
    pub(super) line: Line,
    pub(super) visitors: Visitors,
    pub(super) aides: Aides,
    /// Emptied at termination, since a hook often holds a handle to its own pool.
    pub(super) hooks: Arc<Hooks>,
}

impl Intake {
    pub(super) fn new(tail: Tail, settings: Settings, hooks: Hooks) -> Self {
        Self {
            credit: 0,
            tail,
            roster: Roster::default(),
            stowage: Stowage::default(),
            settings,
            state: State::Running,
            draining: false,
            line: Line::default(),
            visitors: Visitors::default(),
            aides: Aides::default(),
            hooks: Arc::new(hooks),
        }
    }

    pub(super) fn is_closing(&self) -> bool {
        self.draining || self.state != State::Running
    }
}
