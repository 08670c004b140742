//! What a scenario's visitors get: now, in the end, and at any time so far.

use serde_json::Value;

use super::World;
use crate::{
    cloudflare::TUNNEL,
    cloudflared,
    objects::table_secret,
    until,
    way::{self, Connectors, End, Ways, table},
};

impl World {
    /// Where a visitor's whole way ends now.
    pub fn visit(&self, url: &str) -> End {
        self.ways(|ways| ways.follow(url))
    }

    /// Waits until each URL's whole way ends as given, in the words of [`End`].
    #[track_caller]
    pub fn reaches(&self, expected: &[(&str, &str)]) {
        until(&format!("visitors reach {expected:?}"), || {
            self.compare_visits(expected)
        });
    }

    /// [`Self::reaches`], with no wait.
    #[track_caller]
    pub fn assert_reaches(&self, expected: &[(&str, &str)]) {
        assert_eq!(self.compare_visits(expected), Ok(()));
    }

    /// What a tunnel's rules and table say of a URL now, whatever its records and pods.
    #[track_caller]
    pub fn answer(&self, tunnel: &str, url: &str) -> End {
        self.ways(|ways| ways.as_written(ways.tunnel(tunnel).expect("no such tunnel"), url))
    }

    /// What each config written to a tunnel has said of a URL, unless it led to the proxy, and then each table.
    #[track_caller]
    pub fn answers_so_far(&self, tunnel: &str, url: &str) -> Vec<End> {
        let configs = self.cloudflare.history();
        let of_configs = configs
            .iter()
            .filter(|it| it.tunnel == tunnel)
            .map(|it| way::by_rules(it.rules(), url, || End::NoTable))
            .filter(|end| *end != End::NoTable);
        let secrets = self
            .cluster
            .versions("Secret", &table_secret(tunnel), &self.first_version);
        let tables = secrets.iter().filter_map(|it| table::read(it, table::KEY));
        of_configs
            .chain(tables.map(|it| table::follow(&it, url)))
            .collect()
    }

    /// Waits until [`TUNNEL`] answers each URL as given: with a Service's name, a status such as `404`, or a whole origin.
    #[track_caller]
    pub fn serves(&self, expected: &[(&str, &str)]) {
        self.tunnel_serves(TUNNEL, expected);
    }

    /// It looks past guards, and into the table where a rule leads to the proxy.
    #[track_caller]
    pub fn tunnel_serves(&self, tunnel: &str, expected: &[(&str, &str)]) {
        until(&format!("the tunnel serves {expected:?}"), || {
            let rules = self.cloudflare.rules(tunnel);
            expected.iter().try_for_each(|(url, wanted)| {
                let end = way::by_rules(&rules, url, || self.answer(tunnel, url));
                if end.backend().unwrap_or(&end.to_string()) == *wanted
                    || cloudflared::service(&rules, url) == *wanted
                {
                    return Ok(());
                }
                let rules = Value::from(rules.clone());
                Err(format!("{url} goes to {end}, by these rules: {rules}"))
            })
        });
    }

    fn compare_visits(&self, expected: &[(&str, &str)]) -> Result<(), String> {
        self.ways(|ways| {
            expected.iter().try_for_each(|(url, wanted)| {
                let end = ways.follow(url).to_string();
                let fault = || format!("{url} ends in \"{end}\", and not in \"{wanted}\"");
                (end == *wanted).then_some(()).ok_or_else(fault)
            })
        })
    }

    /// Cloudflare stands still while the cluster is read, so that both are of one moment.
    fn ways<T>(&self, look: impl FnOnce(Ways<'_>) -> T) -> T {
        self.cloudflare.state(|cloudflare| {
            look(Ways {
                cloudflare,
                connectors: &Connectors::read(&self.cluster),
            })
        })
    }
}
