//! Choosing which priority goes next, so that none starves.

use crate::task::Priority;

/// How many times in a row a priority can be passed over.
const MAX_PASSED_OVER: u8 = 64;

pub(super) const LOW_TO_HIGH: [Priority; 3] = [Priority::Low, Priority::Normal, Priority::High];

/// For each priority, how many times in a row it had a ready job and another was chosen.
#[derive(Default)]
pub(super) struct PassedOver([u8; 3]);

impl PassedOver {
    #[inline]
    pub(super) fn any(&self) -> bool {
        self.0 != [0; 3]
    }

    /// The highest priority that has a ready job, unless a lower one has waited too long.
    #[inline]
    pub(super) fn choose(&mut self, has_ready_job: [bool; 3]) -> Option<Priority> {
        let starved =
            (0..3).find(|&index| has_ready_job[index] && self.0[index] >= MAX_PASSED_OVER);
        let chosen = starved.or_else(|| (0..3).rfind(|&index| has_ready_job[index]));
        for (index, count) in self.0.iter_mut().enumerate() {
            let is_passed_over = has_ready_job[index] && Some(index) != chosen;
            *count = if is_passed_over { *count + 1 } else { 0 };
        }
        chosen.map(|index| LOW_TO_HIGH[index])
    }
}
