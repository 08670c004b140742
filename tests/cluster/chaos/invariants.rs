//! What must be true after every storm.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Debug,
    fs,
    time::Duration,
};

use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::{ACCOUNT, Record, TUNNEL, Tunnel, ZONE},
    conditions,
    objects::*,
    until,
    way::{self, Connectors, table},
    within,
};

use super::{
    cast,
    churn::{MOVING_GATEWAYS, PROVISIONING, SPARE_TUNNELS, UNMANAGED},
    continuity::{Due, Promise},
    logins,
    replicas::Replicas,
};

/// Covers the longest back-off, and the work after it.
const RECOVERY: Duration = Duration::from_secs(120);
/// The hostname that an edit in the dashboard adds.
pub const EDITED: &str = "dashboard.example.com";
const FOREIGN_TUNNEL: &str = "22222222-2222-4222-8222-222222222222";
const FOREIGN_NAMES: [&str; 4] = [
    "by-hand.example.com",
    "mail.example.org",
    "taken.example.com",
    "twin.example.com",
];

/// What others have in the account.
pub struct Bystanders(Vec<Record>);

impl Bystanders {
    pub fn add(world: &World) -> Self {
        let (cloudflare, [by_hand, mail, taken, twin]) = (&world.cloudflare, FOREIGN_NAMES);
        cloudflare.add_zone("example.org", ACCOUNT);
        cloudflare.add_tunnel(Tunnel::new(FOREIGN_TUNNEL, "own.infra.red-too"));
        cloudflare.add_record(
            ZONE,
            "CNAME",
            by_hand,
            &format!("{TUNNEL}.cfargotunnel.com"),
        );
        cloudflare.add_record("example.org", "MX", mail, "mx.example.net");
        cloudflare.add_record(ZONE, "A", taken, "192.0.2.1");
        cloudflare.add_record(
            ZONE,
            "CNAME",
            twin,
            &format!("{FOREIGN_TUNNEL}.cfargotunnel.com"),
        );
        let another_installations = format!("tunnelgate:{FOREIGN_TUNNEL}:0123456789abcdef");
        cloudflare
            .state(|state| state.records.last_mut().unwrap().comment = Some(another_installations));
        Self(cloudflare.records())
    }

    pub fn own(record: &Record) -> bool {
        FOREIGN_NAMES.contains(&record.name.as_str())
    }

    pub fn assert_untouched(&self, world: &World) {
        assert_eq!(
            world
                .cloudflare
                .records()
                .into_iter()
                .filter(Self::own)
                .collect::<Vec<_>>(),
            self.0
        );
        assert_eq!(world.cloudflare.count("", FOREIGN_TUNNEL), 0);
    }
}

/// Waits until Cloudflare, the connectors and the statuses are what `render` makes of the cluster. Returns what is
/// promised from then on.
pub fn converge(world: &World) -> Vec<Promise> {
    within(RECOVERY, "the deleted Gateways are gone", || {
        let mut gateways = world.cluster.list("Gateway").into_iter();
        gateways
            .find(|gateway| gateway["metadata"]["deletionTimestamp"].is_string())
            .map_or(Ok(()), Err)
    });
    let rendering = render(world);
    let tunnels = within(RECOVERY, "everything is as rendered", || {
        let tunnels = compare_tunnels(world, &rendering)?;
        compare_records(world, tunnels.values())?;
        compare_connectors(world, tunnels.values())?;
        compare_tables(world, tunnels.values())?;
        logins::compare_applications(world)?;
        compare_statuses(world, &rendering).map(|()| tunnels)
    });
    let routes = world.cluster.list("HTTPRoute");
    let of_routes = routes
        .iter()
        .filter_map(|route| promise(world, route, &tunnels));
    of_routes.chain(cast::promises(world)).collect()
}

/// For one of the routes that are edited at random, if it has its Gateway and its Service.
fn promise(world: &World, route: &Value, tunnels: &BTreeMap<String, Tunnel>) -> Option<Promise> {
    let name = route["metadata"]["name"]
        .as_str()
        .filter(|it| it.starts_with("route-"))?;
    let (spec, rule) = (&route["spec"], &route["spec"]["rules"][0]);
    let gateway = format!("infra/{}", text(&spec["parentRefs"][0]["name"]));
    let tunnel = tunnels.get(&gateway)?.id.clone();
    let service = text(&rule["backendRefs"][0]["name"]).to_owned();
    world.cluster.get("Service", &service)?;
    let path = text(&rule["matches"][0]["path"]["value"]);
    Some(Promise {
        url: format!("{}{path}", text(&spec["hostnames"][0])),
        rests_on: vec![
            ("HTTPRoute", name.into()),
            ("Service", service.clone()),
            ("Gateway", gateway),
            ("Rules", tunnel.clone()),
        ],
        due: Due::ServedBy { tunnel, service },
    })
}

fn render(world: &World) -> Value {
    let kinds = [
        "GatewayClassConfig",
        "GatewayClass",
        "Gateway",
        "HTTPRoute",
        "AccessPolicy",
        "TrafficPolicy",
        "Service",
    ];
    let of_kind = |kind| {
        world
            .cluster
            .list(kind)
            .into_iter()
            .map(move |it| object(kind, &id(&it), it))
    };
    let list = json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter(kinds.into_iter().flat_map(of_kind))});
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    fs::write(&file, list.to_string()).unwrap();
    let output = world
        .command()
        .args(["render", "-o", "json", "-f"])
        .arg(file.path())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

fn same<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> Result<(), String> {
    if found == expected {
        Ok(())
    } else {
        Err(format!("{what}: {found:?}, and not {expected:?}"))
    }
}

/// With no audiences, which `render` cannot know.
fn managed_rules(config: &Value) -> Value {
    let rules = items(&config["ingress"]).iter();
    rules
        .filter(|rule| rule["hostname"] != UNMANAGED)
        .map(|rule| match rule.get("originRequest") {
            Some(_) => rule
                .clone()
                .with(json!({"originRequest": {"access": {"audTag": null, "teamName": null}}})),
            None => rule.clone(),
        })
        .collect()
}

fn provisioned_name(gateway: &str) -> String {
    format!("{PROVISIONING}.{}", gateway.replace('/', "."))
}

/// A tunnel that its last Gateway has moved away from stays, with its rules.
fn may_be_left(tunnel: &Tunnel) -> bool {
    SPARE_TUNNELS.contains(&tunnel.id.as_str())
        || MOVING_GATEWAYS.map(provisioned_name).contains(&tunnel.name)
}

/// Returns each Gateway's tunnel.
fn compare_tunnels(world: &World, rendering: &Value) -> Result<BTreeMap<String, Tunnel>, String> {
    let (mut unclaimed, mut by_gateway) = (world.cloudflare.tunnels(), BTreeMap::new());
    for wanted in items(&rendering["tunnels"]) {
        let position = unclaimed
            .iter()
            .position(|it| wanted["name"] == it.name || wanted["tunnelID"] == it.id);
        let tunnel = unclaimed
            .remove(position.ok_or_else(|| format!("no tunnel for {}", wanted["gateways"]))?);
        same(
            &tunnel.name,
            managed_rules(&tunnel.config).to_string(),
            managed_rules(&wanted["config"]).to_string(),
        )?;
        by_gateway.extend(
            items(&wanted["gateways"])
                .iter()
                .map(|it| (text(it).to_owned(), tunnel.clone())),
        );
    }
    let is_idle = |it: &Tunnel| {
        it.id == TUNNEL && managed_rules(&it.config) == json!([{"service": "http_status:404"}])
    };
    let orphan = unclaimed
        .into_iter()
        .find(|it| it.id != FOREIGN_TUNNEL && !is_idle(it) && !may_be_left(it));
    orphan.map_or(Ok(by_gateway), |orphan| {
        Err(format!("no Gateway has {orphan:?}"))
    })
}

/// Each hostname has one record, which leads to a tunnel that has rules or entries for it.
fn compare_records<'a>(
    world: &World,
    tunnels: impl Iterator<Item = &'a Tunnel>,
) -> Result<(), String> {
    let connectors = Connectors::read(&world.cluster);
    let mut addresses: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for tunnel in tunnels {
        let rules = items(&tunnel.config["ingress"]);
        let table = connectors
            .newest_table(&tunnel.id)
            .filter(|_| rules.iter().any(way::leads_to_proxy));
        let hosts = table.into_iter().flat_map(|it| items(&it["hosts"]));
        let names = rules
            .iter()
            .chain(hosts)
            .filter_map(|it| it["hostname"].as_str());
        for name in names.filter(|name| !FOREIGN_NAMES.contains(name) && *name != UNMANAGED) {
            addresses.entry(name).or_default().push(tunnel.address());
        }
    }
    for record in world
        .cloudflare
        .records()
        .iter()
        .filter(|record| !Bystanders::own(record))
    {
        if !addresses
            .remove(record.name.as_str())
            .is_some_and(|it| record.proxied && it.contains(&record.content))
        {
            return Err(format!("no rule calls for {record:?}"));
        }
    }
    same("names without a record", addresses, BTreeMap::new())
}

fn compare_connectors<'a>(
    world: &World,
    tunnels: impl Iterator<Item = &'a Tunnel>,
) -> Result<(), String> {
    let expected = Vec::from_iter(
        tunnels
            .map(|tunnel| tunnel.id.as_str())
            .collect::<BTreeSet<_>>(),
    );
    let is_rolling =
        |it: &Value| it["status"]["observedGeneration"] != it["metadata"]["generation"];
    if let Some(rolling) = world
        .cluster
        .list("Deployment")
        .into_iter()
        .find(is_rolling)
    {
        return Err(format!("{} is rolling", id(&rolling)));
    }
    ["Deployment", "Secret", "PodDisruptionBudget"]
        .into_iter()
        .try_for_each(|kind| {
            let all = world.cluster.list(kind);
            let labels = all
                .iter()
                .filter(|it| !id(it).ends_with("-table"))
                .filter_map(|it| it["metadata"]["labels"]["tunnelgate.dev/tunnel"].as_str());
            let mut found: Vec<_> = labels.collect();
            found.sort_unstable();
            same(kind, &found, &expected)
        })
}

/// Each tunnel whose rules lead to the proxy has a table that a new pod could read.
fn compare_tables<'a>(
    world: &World,
    tunnels: impl Iterator<Item = &'a Tunnel>,
) -> Result<(), String> {
    let mut proxied =
        tunnels.filter(|it| items(&it.config["ingress"]).iter().any(way::leads_to_proxy));
    proxied.try_for_each(|tunnel| {
        let secret = world.cluster.get("Secret", &table_secret(&tunnel.id));
        let table = secret.and_then(|it| table::read(&it, table::KEY));
        table
            .map(drop)
            .ok_or(format!("{} has no sound table", tunnel.id))
    })
}

/// Each object has the rendered conditions, and what is accepted is programmed.
fn compare_statuses(world: &World, rendering: &Value) -> Result<(), String> {
    for kind in ["Gateway", "HTTPRoute"] {
        for object in world.cluster.list(kind) {
            let is_its =
                |it: &&Value| it["kind"] == kind && it["name"] == object["metadata"]["name"];
            let status = items(&rendering["statuses"])
                .iter()
                .find(is_its)
                .map_or(&Value::Null, |it| &it["status"]);
            let holders = items(&status["parents"]).iter().chain([status]);
            let rendered = holders.flat_map(|holder| items(&holder["conditions"]));
            let mut wanted: Vec<_> = rendered
                .map(|it| format!("{}={}", text(&it["type"]), text(&it["status"])))
                .collect();
            wanted.extend(
                wanted
                    .iter()
                    .any(|it| it == "Accepted=True")
                    .then(|| "Programmed=True".to_owned()),
            );
            let parents = |status: &Value| items(&status["parents"]).len();
            let is_refused = wanted.iter().any(|it| it == "Accepted=False");
            let is_final = |it: &&Value| {
                is_refused
                    || it["status"] == "True"
                    || (object["metadata"]["name"] == cast::OFFICE && it["type"] == "ResolvedRefs")
                    || ["BackendNotFound", "RecordConflict"].contains(&text(&it["reason"]))
            };
            if wanted
                .iter()
                .any(|pattern| conditions::find(&object, pattern).is_none())
                || parents(&object["status"]) != parents(status)
                || !conditions::current(&object).iter().all(is_final)
            {
                return Err(format!(
                    "{kind} {} should have {wanted:?}, and has {}",
                    id(&object),
                    object["status"]
                ));
            }
        }
    }
    Ok(())
}

/// Deleted tunnels count too, so one that was replaced behind its Gateway's back shows.
pub fn assert_one_tunnel_per_gateway(world: &World, creations: &BTreeMap<&str, usize>) {
    for (gateway, created) in creations {
        let name = provisioned_name(gateway);
        let tunnels = world
            .cloudflare
            .state(|state| state.tunnels.iter().filter(|it| it.name == name).count());
        assert!(
            tunnels <= *created,
            "{gateway} was created {created} times, and has had {tunnels} tunnels"
        );
    }
}

/// The writes come to an end, and a new leader finds nothing to write either.
pub fn assert_silence(world: &World, replicas: &mut Replicas<'_>) {
    let writes = || (world.writes(), world.cloudflare.count_writes());
    let read_back_twice = || world.drift_reads(2 * world.cloudflare.tunnels().len());
    let settled = until("the daemon makes no more writes", || {
        let before = writes();
        read_back_twice();
        (writes() == before).then_some(before)
    });
    replicas.terminate();
    read_back_twice();
    let (to_cluster, to_cloudflare) = writes();
    assert_eq!(
        (&to_cluster[settled.0.len()..], to_cloudflare),
        (&[][..], settled.1)
    );
}
