//! Starting no task for a while.

use super::Engine;

impl Engine {
    /// A pool that is closing cannot pause, or it might never end.
    pub(crate) fn set_paused(&self, paused: bool) {
        self.control(|control| {
            control.outlet.paused = paused && !control.intake.is_closing();
            control.outlet.news.unblocked = true;
            // What a waiting submitter does depends on it.
            control.wake_line();
        });
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.outlet.lock().paused
    }
}
