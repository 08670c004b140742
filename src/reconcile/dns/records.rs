//! The records of one zone, by name. Each is read once, since every decision goes through all of them.

use super::failover::Rank;
use crate::{
    api::identity::TunnelId,
    cloudflare::Record,
    reconcile::owner_tag::OwnerTag,
    routing::{Hostname, HostnameMap},
};

#[derive(Default)]
pub struct Records {
    by_name: HostnameMap<Vec<Listed>>,
}

pub struct Listed {
    pub record: Box<Record>,
    /// The tunnel of its [`OwnerTag`].
    pub owner: Option<TunnelId>,
    pub rank: Option<Rank>,
    pub is_proxied: bool,
    /// The tunnel whose address it is a CNAME for.
    pub target: Option<TunnelId>,
}

impl Records {
    pub fn named(&self, name: &str) -> &[Listed] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn is_delegated(&self, name: &str) -> bool {
        self.named(name).iter().any(|it| it.record.r#type == "NS")
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Hostname, &Listed)> {
        let groups = self.by_name.iter();
        groups.flat_map(|(name, all)| all.iter().map(move |listed| (name, listed)))
    }

    pub fn add(&mut self, record: Record) {
        let name = Hostname::lenient(&record.name);
        let named = self.by_name.entry(name).or_default();
        named.reserve_exact(1);
        named.push(record.into());
    }

    pub fn remove(&mut self, record: &Record) {
        if let Some(named) = self.by_name.get_mut(record.name.as_str()) {
            named.retain(|it| it.record.id != record.id);
        }
    }
}

impl From<Vec<Record>> for Records {
    fn from(listed: Vec<Record>) -> Self {
        let mut records = Self::default();
        records.by_name.reserve(listed.len());
        listed.into_iter().for_each(|record| records.add(record));
        records
    }
}

impl From<Record> for Listed {
    fn from(record: Record) -> Self {
        Self {
            owner: OwnerTag::of(&record).map(|it| it.tunnel),
            rank: Rank::of(&record),
            is_proxied: record.proxied == Some(true),
            target: record.cname_target().and_then(TunnelId::from_address),
            record: Box::new(record),
        }
    }
}
