//! What the demo prints, all of it read back from the two APIs and the proxy.

use std::{collections::BTreeMap, thread, time::Duration};

use anstream::println;
use anstyle::{AnsiColor, Style};
use serde_json::Value;
use testbed::{
    World,
    cloudflare::Cloudflare,
    conditions,
    objects::{self, items, text},
    visit::Visitor,
};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GREEN: Style = AnsiColor::Green.on_default();
const RED: Style = AnsiColor::Red.on_default();

pub fn step(title: &str) {
    println!("\n{BOLD}{title}{BOLD:#}");
}

/// The tunnels, their rules and the DNS records.
pub fn account(cloudflare: &Cloudflare) {
    println!("{}", describe(cloudflare));
}

/// Prints the account whenever it changes.
pub fn follow(cloudflare: &Cloudflare) -> ! {
    let mut shown = describe(cloudflare);
    loop {
        thread::sleep(Duration::from_millis(200));
        let now = describe(cloudflare);
        if now != shown {
            step("Cloudflare now has");
            println!("{now}");
            shown = now;
        }
    }
}

pub fn connector(deployment: &Value) {
    let (id, spec) = (objects::id(deployment), &deployment["spec"]);
    let pod = &spec["template"]["spec"];
    let [image, sidecar] =
        ["containers", "initContainers"].map(|list| text(&pod[list][0]["image"]));
    println!("{}", row("Deployment", &id));
    println!(
        "{}",
        row(
            "",
            &format!(
                "{} x {image} + {sidecar} {DIM}(no node runs them here){DIM:#}",
                spec["replicas"]
            )
        )
    );
}

/// Waits for conditions, and prints them with the message of each that is not true.
pub fn status(world: &World, kind: &str, id: &str, wanted: &[&str]) {
    let object = world.has(kind, id, wanted);
    let found: Vec<_> = wanted
        .iter()
        .filter_map(|pattern| conditions::find(&object, pattern))
        .collect();
    let verdicts = found.iter().map(|condition| {
        let colour = if condition["status"] == "True" {
            GREEN
        } else {
            RED
        };
        let name = text(&condition["type"]).trim_start_matches("tunnelgate.dev/");
        format!("  {colour}{name}={}{colour:#}", text(&condition["status"]))
    });
    println!(
        "{}",
        row(kind, &format!("{id}{}", verdicts.collect::<String>()))
    );
    for problem in found
        .iter()
        .filter(|condition| condition["status"] != "True")
    {
        println!(
            "{}",
            row(
                "",
                &format!(
                    "{}: {}",
                    text(&problem["reason"]),
                    text(&problem["message"])
                )
            )
        );
    }
}

/// Sends requests, and prints how many each backend answered.
pub fn visits(visitor: &Visitor, url: &str, headers: &[(&str, &str)]) {
    const REQUESTS: usize = 200;
    // As cloudflared marks a visit over HTTPS. The sample's listener redirects any other.
    let sent = [&[("X-Forwarded-Proto", "https")], headers].concat();
    let mut shares = BTreeMap::<_, usize>::new();
    for _ in 0..REQUESTS {
        let reply = visitor.get(url, &sent);
        assert_eq!(reply.status, 200, "{url}: {}", reply.body);
        *shares.entry(reply.body).or_default() += 1;
    }
    let mut request = url.to_owned();
    request.extend(
        headers
            .iter()
            .map(|(name, value)| format!("  {name}: {value}")),
    );
    println!("{}", row(&format!("{REQUESTS} x GET"), &request));
    for (backend, share) in shares {
        println!(
            "{}",
            row("", &format!("{GREEN}{share:>3}{GREEN:#} -> {backend}"))
        );
    }
}

fn describe(cloudflare: &Cloudflare) -> String {
    let mut rows = Vec::new();
    for tunnel in cloudflare.tunnels() {
        rows.push(row("Tunnel", &tunnel.name));
        rows.extend(items(&tunnel.config["ingress"]).iter().map(|rule| {
            let (hostname, path) = (
                rule["hostname"].as_str().unwrap_or("*"),
                text(&rule["path"]),
            );
            row(
                "",
                &format!("{hostname:<17} {path:<11} -> {}", text(&rule["service"])),
            )
        }));
    }
    let records = cloudflare.records();
    rows.extend(
        records
            .iter()
            .map(|r| row("DNS", &format!("{:<17} {} {}", r.name, r.kind, r.content))),
    );
    if rows.is_empty() {
        row("", "nothing")
    } else {
        rows.join("\n")
    }
}

fn row(label: &str, content: &str) -> String {
    format!("  {DIM}{label:<11}{DIM:#}{content}")
}
