//! What a route offers to a tunnel's table.

use std::sync::Arc;

use crate::{
    api::Key,
    routing::{Hostname, Rule},
    translate::resolve::{Attachment, Binding, PlainHttp},
};

#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub route: &'a Key,
    pub tenant: &'a str,
    pub age: usize,
    /// Sorted by hostname.
    pub attachments: &'a [Attachment],
    pub rules: &'a [Arc<Rule>],
    pub plain_http: PlainHttp,
    /// It answers 503 in the place of a guarded rule of its route.
    pub is_stand_in: bool,
}

impl Candidate<'_> {
    pub fn has_hostname(&self, hostname: &Hostname) -> bool {
        self.attachments.iter().any(|it| it.hostname == *hostname)
    }

    /// It takes no request from a hostname's owner, so it needs no claim and has none.
    pub fn is_https_redirect(&self) -> bool {
        self.rules.iter().all(|rule| rule.is_https_redirect())
    }
}

impl<'a> From<&'a Binding> for Candidate<'a> {
    fn from(binding: &'a Binding) -> Self {
        Self {
            route: &binding.route,
            tenant: binding.tenant(),
            age: binding.age,
            attachments: &binding.attachments,
            rules: &binding.rules,
            plain_http: binding.plain_http,
            is_stand_in: false,
        }
    }
}
