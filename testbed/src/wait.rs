//! Waiting for a condition, with a failure that says what was seen last.

use std::{
    fmt::Display,
    thread,
    time::{Duration, Instant},
};

use crate::setting::setting;

/// Only a failing test waits this long, so it allows for a very busy machine.
/// The variable `PATIENCE_SECONDS` overrides it.
const PATIENCE_SECONDS: usize = 60;

/// What a probe may return: `true`, `Some` and `Ok` end the wait, and an `Err` says why not yet.
pub trait Progress {
    type Output;

    fn check(self) -> Result<Self::Output, String>;
}

impl Progress for bool {
    type Output = ();

    fn check(self) -> Result<(), String> {
        self.then_some(()).check()
    }
}

impl<T> Progress for Option<T> {
    type Output = T;

    fn check(self) -> Result<T, String> {
        self.ok_or_else(String::new)
    }
}

impl<T, E: Display> Progress for Result<T, E> {
    type Output = T;

    fn check(self) -> Result<T, String> {
        self.map_err(|seen| format!("\nlast seen: {seen}"))
    }
}

/// Polls `probe` until it succeeds, and panics if it never does.
#[track_caller]
pub fn until<P: Progress>(what: &str, probe: impl FnMut() -> P) -> P::Output {
    within(patience(), what, probe)
}

/// How long to wait for what must come.
pub fn patience() -> Duration {
    Duration::from_secs(setting("PATIENCE_SECONDS", PATIENCE_SECONDS) as u64)
}

/// [`until`], with a deadline of the caller's choice.
#[track_caller]
pub fn within<P: Progress>(
    patience: Duration,
    what: &str,
    mut probe: impl FnMut() -> P,
) -> P::Output {
    let start = Instant::now();
    loop {
        match probe().check() {
            Ok(output) => return output,
            Err(seen) if start.elapsed() > patience => {
                panic!("gave up after {patience:?} waiting until {what}{seen}")
            }
            // Long waits poll less often, to leave the processor to whatever they are waiting for.
            Err(_) => thread::sleep(
                (start.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(200)),
            ),
        }
    }
}
