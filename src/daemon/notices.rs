//! Says each warning once, for as long as it holds.

use std::collections::{BTreeMap, BTreeSet};

use crate::cluster::events::Notice;

pub struct Notices {
    /// The digests of the notices that have been given, and still hold.
    noticed: BTreeSet<String>,
    /// Those about mistakes in objects, which can stand for longer than their Events are kept.
    pub standing: BTreeSet<String>,
}

impl Notices {
    pub fn new(standing: BTreeSet<String>) -> Self {
        Self {
            noticed: standing.clone(),
            standing,
        }
    }

    /// Of all the notices that hold now, those that have not been given yet.
    pub fn news_among(&mut self, standing: Vec<Notice>, passing: Vec<Notice>) -> Vec<Notice> {
        let by_digest = |notice: Notice| (notice.digest(""), notice);
        let mut notices: BTreeMap<String, Notice> = standing.into_iter().map(by_digest).collect();
        self.standing = notices.keys().cloned().collect();
        notices.extend(passing.into_iter().map(by_digest));
        let given = std::mem::replace(&mut self.noticed, notices.keys().cloned().collect());
        notices.retain(|digest, _| !given.contains(digest));
        notices.into_values().collect()
    }
}
