//! A visit gives the same result on a direct rule and through the proxy, or differs by a row of the
//! manual's table.
//!
//! The connector is the cloudflared that the variable `CLOUDFLARED` names, or else a stand-in.

mod backend;
mod case;
mod cases;
mod grpc;
mod rig;
mod transcript;

use std::{
    collections::BTreeSet,
    env, fs,
    io::{self, Write},
    path::PathBuf,
};

use testbed::{
    connector::{Connector, Edge, StandIn, namespace},
    manifests::repository,
};

use self::{
    case::Case,
    rig::{Hop, Rig, Way},
};

const HEADING: &str = "## Where the proxy differs from a direct rule\n";

#[test]
fn the_proxy_is_like_a_direct_rule_over_http1() {
    compare(Hop::Http1);
}

#[test]
fn the_proxy_is_like_a_direct_rule_over_http2() {
    compare(Hop::Http2);
}

#[test]
fn the_manual_has_a_row_for_each_difference_and_no_other() {
    let page = fs::read_to_string(repository().join("docs/proxy.md")).unwrap();
    let (_, section) = page.split_once(HEADING).unwrap();
    let table = section.lines().skip_while(|line| !line.starts_with("|-"));
    let rows = table.skip(1).map_while(|line| line.split('|').nth(1));
    let cases = cases::all();
    let differences = cases.iter().filter_map(|case| case.difference.as_ref());
    assert_eq!(
        BTreeSet::from_iter(rows.map(str::trim)),
        BTreeSet::from_iter(differences.map(|difference| difference.row)),
    );
}

fn compare(hop: Hop) {
    let mut cases = cases::all();
    cases.retain(|case| case.skips != Some(hop));
    let ran = format!("{} cases ran over {hop:?}", cases.len());
    let Some(binary) = env::var_os("CLOUDFLARED").map(PathBuf::from) else {
        assert_none(faults(&cases, hop, &mut StandIn::default(), None));
        return announce(&format!(
            "{ran} on a STAND-IN; set CLOUDFLARED to use the real one"
        ));
    };
    let is_outside = namespace::enter(|| {
        let (mut real, mut stand_in) = (Edge::start(&binary), StandIn::default());
        assert_none(faults(&cases, hop, &mut real, Some(&mut stand_in)));
    });
    if is_outside {
        announce(&format!(
            "{ran} on {}; the stand-in agrees",
            binary.display()
        ));
    }
}

/// Also holds a `stand_in` to the results of `connector`.
fn faults(
    cases: &[Case],
    hop: Hop,
    connector: &mut dyn Connector,
    stand_in: Option<&mut StandIn>,
) -> Vec<String> {
    let rig = Rig::start();
    let ways = [Way::Direct, Way::Proxy(hop)];
    let results = ways.map(|way| rig.run(connector, way, cases));
    let mut faults = Vec::new();
    for ((case, direct), proxied) in cases.iter().zip(&results[0]).zip(&results[1]) {
        faults.extend(case.judge(hop, direct, proxied).err());
    }
    if let Some(stand_in) = stand_in {
        for (way, real) in ways.into_iter().zip(&results) {
            for ((case, real), model) in cases.iter().zip(real).zip(rig.run(stand_in, way, cases)) {
                let changes = real.changes_to(&model);
                if !changes.is_empty() {
                    let name = &case.name;
                    faults.push(format!(
                        "{name}, {way:?}: the stand-in differs: {changes:#?}"
                    ));
                }
            }
        }
    }
    faults
}

#[track_caller]
fn assert_none(faults: Vec<String>) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// Unlike `eprintln!`, this shows when the test passes.
fn announce(text: &str) {
    let line = format!("parity: {text}\n");
    io::stderr().write_all(line.as_bytes()).unwrap();
}
