//! When to read the rules back, in case a write that nobody saw end lands after a newer one. No gap is
//! longer than 45 s, so such a write is mended within a minute.

use std::time::Duration;

use tokio::time::Instant;

/// In seconds.
const AFTER_LOST_WRITE: &[u64] = &[2, 4, 8, 16, 32, 45, 45];
const AFTER_HANDOVER: &[u64] = &[8, 16, 32, 45, 45];
/// How long after an election a tunnel that is taken up may get the former leader's write.
pub const HANDOVER: Duration = Duration::from_secs(150);

#[derive(Default)]
pub struct Rechecks {
    pub due_at: Option<Instant>,
    later: &'static [u64],
}

impl Rechecks {
    pub fn after_lost_write() -> Self {
        Self::after(AFTER_LOST_WRITE)
    }

    pub fn after_handover() -> Self {
        Self::after(AFTER_HANDOVER)
    }

    fn after(gaps: &'static [u64]) -> Self {
        match gaps {
            [] => Self::default(),
            [first, later @ ..] => Self {
                due_at: Some(Instant::now() + Duration::from_secs(*first)),
                later,
            },
        }
    }

    pub fn take_due(&mut self) -> bool {
        let is_due = self.due_at.is_some_and(|at| at <= Instant::now());
        if is_due {
            *self = Self::after(self.later);
        }
        is_due
    }
}
