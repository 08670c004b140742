//! Applications and policies as we write them. Only what we set is compared, and lists as sets.

use std::{collections::BTreeSet, time::Duration};

use serde_json::{Value, json};

use crate::{
    api::identity::fingerprint,
    cloudflare::access::{Application, Policy},
    reconcile::owner_tag::OwnerTag,
    translate::logins::Domain,
};

/// One for all applications, since an account may have only a few tags.
pub const TAG: &str = "tunnelgate";
/// A name may have 350 characters.
const LONGEST_TITLE: usize = 200;

/// What our names end in: `<title> <scope> <mark>`.
pub struct Label<'a> {
    /// An application's namespace, or the digest of a policy's rules.
    pub scope: &'a str,
    pub word: &'a str,
    pub mark: OwnerTag<'a>,
}

impl<'a> Label<'a> {
    pub fn of(name: Option<&'a str>) -> Option<Self> {
        let mut words = name?.rsplit(' ');
        let word = words.next()?;
        Some(Self {
            mark: OwnerTag::parse(word)?,
            word,
            scope: words.next()?,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PolicyDraft {
    pub name: String,
    decision: &'static str,
    include: Vec<Value>,
}

impl PolicyDraft {
    pub fn new(title: &str, decision: &'static str, include: Vec<Value>, mark: &str) -> Self {
        let digest = fingerprint(&[decision, &json!(include).to_string()]);
        Self {
            name: format!("{title} {digest} {mark}"),
            decision,
            include,
        }
    }

    pub fn body(&self) -> Value {
        json!({"name": self.name, "decision": self.decision, "include": self.include})
    }

    pub fn is_met_by(&self, stored: &Policy) -> bool {
        let set = |rules: &[Value]| rules.iter().map(Value::to_string).collect::<BTreeSet<_>>();
        stored.decision.as_deref() == Some(self.decision)
            && set(stored.include.as_deref().unwrap_or_default()) == set(&self.include)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApplicationDraft {
    pub name: String,
    domain: Domain,
    /// In the order that they are tried.
    policies: Vec<String>,
    session: Duration,
}

impl ApplicationDraft {
    /// The namespace is in the name so that none inherits another's application, and with it the tokens issued so far.
    pub fn new(
        domain: &Domain,
        namespace: &str,
        mark: &str,
        policies: Vec<String>,
        session: Duration,
    ) -> Self {
        let title: String = domain.as_str().chars().take(LONGEST_TITLE).collect();
        Self {
            name: format!("{title} {namespace} {mark}"),
            domain: domain.clone(),
            policies,
            session,
        }
    }

    pub fn body(&self) -> Value {
        let links = self
            .policies
            .iter()
            .zip(1..)
            .map(|(id, precedence)| json!({"id": id, "precedence": precedence}));
        json!({
            "type": "self_hosted",
            "name": self.name,
            "domain": self.domain,
            "destinations": [{"type": "public", "uri": self.domain}],
            "policies": Value::from_iter(links),
            "tags": [TAG],
            "session_duration": go_duration(self.session),
        })
    }

    pub fn is_met_by(&self, stored: &Application) -> bool {
        let session = stored
            .session_duration
            .as_deref()
            .and_then(|text| humantime::parse_duration(text).ok());
        stored.name.as_ref() == Some(&self.name)
            && stored.r#type.as_deref() == Some("self_hosted")
            && stored.uris() == [self.domain.as_str()]
            && stored.policy_ids() == self.policies
            && stored.has_tag(TAG)
            && session.map(|it| it.as_secs()) == Some(self.session.as_secs())
    }
}

fn go_duration(duration: Duration) -> String {
    match duration.as_secs() {
        seconds if seconds == 0 || seconds % 60 != 0 => format!("{seconds}s"),
        seconds if seconds % 3600 != 0 => format!("{}m", seconds / 60),
        seconds => format!("{}h", seconds / 3600),
    }
}
