//! How far something that was read can be relied on.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Freshness {
    /// It must be read again.
    #[default]
    Stale,
    /// Good enough to replace, as long as all of it is ours.
    Aging,
    JustRead,
}

impl Freshness {
    pub fn age(&mut self) {
        if *self == Self::JustRead {
            *self = Self::Aging;
        }
    }
}
