//! One object's pointer to another. The Gateway API has several such types, which differ in their defaults.

use serde::{Deserialize, Serialize};

use super::{Kind, Name};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Box<str>>,
    pub name: Box<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section_name: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<i32>,
}

impl Reference {
    pub fn to(kind: Kind, name: &Name) -> Self {
        Self {
            namespace: Some(name.namespace().into()),
            name: name.local().into(),
            ..Self::default()
        }
        .or_kind(kind)
    }

    /// Whether it points at `kind`, in a field where that kind is the default.
    pub fn is(&self, kind: Kind) -> bool {
        self.group
            .as_deref()
            .is_none_or(|group| group == kind.group())
            && self.kind.as_deref().is_none_or(|name| name == kind.name())
    }

    /// Whether it points at `kind`, in a field where another kind of the same group is the default.
    pub fn names(&self, kind: Kind) -> bool {
        self.kind.is_some() && self.is(kind)
    }

    /// Fills in the group and kind, as the API server's defaulting does.
    pub fn or_kind(mut self, kind: Kind) -> Self {
        self.group.get_or_insert_with(|| kind.group().into());
        self.kind.get_or_insert_with(|| kind.name().into());
        self
    }

    /// The target's name, for a reference that stands in the namespace `from`.
    pub fn target(&self, from: &str) -> Name {
        Name::new(self.namespace.as_deref().unwrap_or(from), &self.name)
    }

    /// `Kind.group`, for messages.
    pub fn describe_kind(&self) -> String {
        let parts = [self.kind.as_deref(), self.group.as_deref()];
        let given = parts.into_iter().flatten().filter(|part| !part.is_empty());
        Vec::from_iter(given).join(".")
    }
}
