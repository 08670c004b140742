//! What holds for the rendering of every cluster, sound or mangled.

mod mangle;

use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*};
use serde_json::Value;
use testbed::{
    cloudflared,
    objects::{self, items, text},
    random::{self, Probe, TUNNELS, cluster, documents, naive, objects, probe},
};

use self::mangle::mangling;
use crate::program::render;

fn rules<'a>(rendering: &'a Value, tunnel: &str) -> &'a [Value] {
    let found = items(&rendering["tunnels"])
        .iter()
        .find(|it| it["tunnelID"] == tunnel);
    found.map_or(&[], |it| items(&it["config"]["ingress"]))
}

fn is_expression(rule: &Value) -> bool {
    text(&rule["path"]).contains("(?")
}

fn assert_valid(rendering: &Value) {
    for tunnel in items(&rendering["tunnels"]) {
        assert_eq!(cloudflared::validate(&tunnel["config"]), Ok(()));
    }
}

proptest! {
    #![proptest_config(random::config())]

    #[test]
    fn no_rule_is_idle(cluster in cluster()) {
        let rendering = render(documents(&objects(&cluster))).json();
        for id in BTreeSet::from(TUNNELS) {
            let rules = rules(&rendering, id);
            // The last rule is there because cloudflared demands it.
            let mut idle: BTreeSet<usize> = (0..rules.len().saturating_sub(1)).collect();
            // No probe has a path that a backend could misread.
            idle.retain(|index| rules[*index]["service"] != "http_status:400");
            for Probe { matching, .. } in probe(rules) {
                let Some(&taker) = matching.first() else { continue };
                for index in matching {
                    // Whether one expression hides another match is not worked out.
                    let excused = is_expression(&rules[taker]) || is_expression(&rules[index]);
                    if index == taker || excused {
                        idle.remove(&index);
                    }
                }
            }
            let listing = documents(rules).replace("---\n", "");
            prop_assert!(idle.is_empty(), "no request reaches rules {:?} of\n{}", idle, listing);
        }
    }

    #[test]
    fn the_order_of_the_input_changes_no_byte(cluster in cluster(), seed: u64) {
        let mut objects = objects(&cluster);
        let first = render(documents(&objects));
        prop_assert_eq!(first.code, Some(0));
        fastrand::Rng::with_seed(seed).shuffle(&mut objects);
        prop_assert_eq!(first.stdout, render(documents(&objects)).stdout);
    }

    #[test]
    fn no_mangled_object_crashes_the_translator_or_makes_an_invalid_list(
        cluster in cluster(),
        manglings in vec(mangling(), 1..30),
    ) {
        let mut objects = objects(&cluster);
        for mangling in &manglings {
            mangling.apply(&mut mangling.object.get_mut(&mut objects)["spec"]);
        }
        assert_valid(&render(documents(&objects)).json());
    }

    #[test]
    fn a_mangled_route_takes_no_request_from_another_but_by_winning_it(
        mut cluster in cluster(),
        manglings in vec(mangling(), 1..4),
    ) {
        // There, a route takes a whole hostname by naming it.
        cluster.exclusive_hostnames = false;
        let mut objects = objects(&cluster);
        let victim = &cluster.routes[0];
        let id = format!("{}/{}", victim.namespace, victim.name);
        let route = objects.iter_mut().find(|object| objects::id(object) == id).unwrap();
        manglings.iter().for_each(|mangling| mangling.apply(&mut route["spec"]));
        let rendering = render(documents(&objects)).json();
        assert_valid(&rendering);

        let services = |rule| [victim.service(rule), victim.canary(rule)];
        let mut own: Vec<_> = (0..victim.rules.len()).flat_map(services).collect();
        own.push("500".to_owned());
        cluster.routes.remove(0);
        for id in BTreeSet::from(TUNNELS) {
            let (rules, others) = (rules(&rendering, id), naive::Tunnel::new(&cluster, id));
            for Probe { host, path, answer, .. } in probe(rules) {
                let is_own = own.iter().any(|own| own == answer);
                let is_unchanged = answer == others.answer(host, path);
                prop_assert!(is_own || is_unchanged, "{host}{path} went to {answer}");
            }
        }
    }
}
