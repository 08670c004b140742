//! An object's name within its kind.

use std::{fmt, sync::Arc};

/// `namespace/name`, or `name` for a cluster-scoped object. It sorts as that joined text, which is how the Gateway
/// API breaks ties.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Arc<str>);

impl Name {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self([namespace, name].join("/").into())
    }

    /// Takes a name as it is displayed.
    pub fn of(text: &str) -> Self {
        Self(text.into())
    }

    /// Empty for a cluster-scoped object.
    pub fn namespace(&self) -> &str {
        self.parts().map_or("", |(namespace, _)| namespace)
    }

    pub fn local(&self) -> &str {
        self.parts().map_or(&self.0, |(_, name)| name)
    }

    /// As `split_once`, whose set-up costs more than scanning so short a text.
    fn parts(&self) -> Option<(&str, &str)> {
        let slash = self.0.bytes().position(|byte| byte == b'/')?;
        self.0.get(..slash).zip(self.0.get(slash + 1..))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&Name> for Arc<str> {
    fn from(name: &Name) -> Self {
        name.0.clone()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
