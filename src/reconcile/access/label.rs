//! What the names of our applications and policies say, since they have no comment.

use crate::reconcile::owner_tag::OwnerTag;

/// One for all applications, since an account may have only a few tags.
pub const TAG: &str = "tunnelgate";

/// A name is `<title> [+<note>]... <scope> <owner tag>`.
pub struct Label<'a> {
    /// An application's namespace, or the digest of a policy's rules.
    pub scope: &'a str,
    pub word: &'a str,
    pub mark: OwnerTag<'a>,
    /// Such as the fields that we have set, and must take back once nobody asks for them.
    pub notes: Vec<&'a str>,
}

impl<'a> Label<'a> {
    pub fn of(name: Option<&'a str>) -> Option<Self> {
        let mut words = name?.rsplit(' ');
        let word = words.next()?;
        Some(Self {
            mark: OwnerTag::parse(word)?,
            word,
            scope: words.next()?,
            notes: words.map_while(|note| note.strip_prefix('+')).collect(),
        })
    }

    pub fn has_note(name: Option<&str>, note: &str) -> bool {
        Label::of(name).is_some_and(|label| label.notes.contains(&note))
    }
}

pub fn name(title: &str, notes: &[&str], scope: &str, word: &str) -> String {
    let notes: String = notes.iter().map(|note| format!(" +{note}")).collect();
    format!("{title}{notes} {scope} {word}")
}
