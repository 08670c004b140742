//! `render` takes files as people have them, and says where a fault is.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use testbed::{
    manifests,
    objects::{With, text},
};

use crate::{
    program::{Sandbox, pipe, render},
    shop::{self, APPLICATION, GATEWAY, assert_served},
};

#[track_caller]
fn assert_read_cleanly(input: impl AsRef<[u8]>) {
    let outcome = render(input);
    assert_served(&outcome);
    assert_eq!(outcome.remarks(), "");
}

/// Makes each `(link, target)` in the sandbox's folder.
fn link(sandbox: &Sandbox, links: &[(&str, &str)]) {
    let command = sandbox.command("");
    for (link, target) in links {
        symlink(target, command.get_current_dir().unwrap().join(link)).unwrap();
    }
}

fn list(items: Vec<Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": items})
}

#[test]
fn the_default_output_is_yaml_that_says_what_the_json_does() {
    let input = shop::yaml()
        + &shop::route(
            "odd",
            json!({"spec": {"hostnames": ["*.example.com", "no", "1e3"]}}),
        );
    assert_eq!(
        manifests::parse(&pipe("render -f -", &input).stdout),
        [render(&input).json()]
    );
}

#[test]
fn json_is_read_as_a_list_an_array_or_one_value_after_another() {
    assert_read_cleanly(format!("{:#}", list(shop::objects())));
    assert_read_cleanly(json!(shop::objects()).to_string());
    assert_read_cleanly(
        shop::objects()
            .iter()
            .map(|object| format!("{object:#}\n"))
            .collect::<String>(),
    );
}

#[test]
fn json_may_have_tabs_and_any_escape() {
    let json = format!("{:#}", list(shop::objects()))
        .replace("  ", "\t")
        .replace('/', r"\/");
    assert_read_cleanly(json.replace("resourceVersion", r"\u00e9\ud83d\ude00"));
}

#[test]
fn the_output_of_kubectl_get_is_read_with_all_that_the_server_added() {
    let added = json!({
        "metadata": {
            "uid": "0a1b", "resourceVersion": "7", "generation": 3, "creationTimestamp": "2025-01-01T00:00:00Z",
            "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{\"kind\":\"Any\"}\n"},
            "managedFields": [{"manager": "kubectl", "fieldsV1": {"f:spec": {".": {}}}}],
        },
        "status": {"conditions": []},
    });
    let objects = shop::objects()
        .into_iter()
        .map(|object| object.with(added.clone()))
        .collect();
    assert_read_cleanly(serde_saphyr::to_string(&list(objects)).unwrap());
}

#[test]
fn the_items_of_a_typed_list_need_no_kind() {
    let lists = shop::objects().into_iter().map(|object| {
        let (version, kind) = (
            object["apiVersion"].clone(),
            format!("{}List", text(&object["kind"])),
        );
        let item = object.with(json!({"apiVersion": null, "kind": null}));
        json!({"apiVersion": version, "kind": kind, "items": [item]})
    });
    assert_read_cleanly(list(lists.collect()).to_string());
}

#[test]
fn the_output_of_helm_template_is_read_with_its_empty_documents_and_other_kinds() {
    let rest = "\
---
# Source: shop/templates/disabled.yaml
---

---
# Source: shop/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  creationTimestamp: null
  labels:
    app: web
    app: web
    commit: 123e456
  annotations:
spec: {template: {spec: {volumes: [{secret: {defaultMode: 0400}}]}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: ports}, data: {8080: web, true: x}}
---
{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web}, spec: {ports: none}}
...
";
    assert_read_cleanly(format!(
        "---\n# Source: shop/templates/route.yaml\n{}{rest}",
        shop::yaml()
    ));
}

#[test]
fn line_endings_marks_and_encodings_make_no_difference() {
    let windows = shop::yaml().replace('\n', "\r\n");
    assert_read_cleanly(&windows);
    assert_read_cleanly(format!("\u{FEFF}{GATEWAY}\u{FEFF}---\n{APPLICATION}"));
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let encode = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(bytes));
        assert_read_cleanly(encode(&format!("\u{FEFF}{windows}")));
        render(encode(&windows)).assert_error("save the file as UTF-8");
    }
}

#[test]
fn anchors_merge_keys_and_older_api_versions_are_read() {
    let anchored = "ports: [&port {port: 80}, {<<: *port, protocol: UDP}]";
    assert_read_cleanly(
        shop::yaml()
            .replace("ports: [{port: 80}]", anchored)
            .replace("io/v1\n", "io/v1beta1\n"),
    );
}

#[test]
fn yes_is_true_only_where_a_boolean_is_wanted() {
    let input = shop::yaml().replace(
        "  tunnelID",
        "  originRequest: {noTLSVerify: yes, httpHostHeader: no}\n  tunnelID",
    );
    assert_eq!(
        render(input).rules()[0]["originRequest"],
        json!({"noTLSVerify": true, "httpHostHeader": "no"})
    );
}

#[test]
fn a_folder_is_read_at_any_depth_without_its_hidden_and_other_files() {
    let sandbox = Sandbox::new()
        .with("cluster/gateway.yml", GATEWAY)
        .with("cluster/apps/shop.YAML", APPLICATION)
        .with("cluster/README.md", "[not: yaml")
        .with("cluster/.github/ci.yaml", "[not: yaml");
    assert_served(&sandbox.run("render -o json -f cluster"));
}

#[test]
fn linked_folders_are_followed_and_what_is_reached_twice_is_read_once() {
    let sandbox = Sandbox::new()
        .with("cluster/gateway.yaml", GATEWAY)
        .with("apps/shop.yaml", APPLICATION);
    link(
        &sandbox,
        &[
            ("cluster/apps", "../apps"),
            ("cluster/same", "../apps"),
            ("cluster/same.yaml", "gateway.yaml"),
        ],
    );
    for paths in [
        "-f cluster",
        "-f cluster -f cluster -f cluster/gateway.yaml",
    ] {
        let outcome = sandbox.run(&format!("render -o json {paths}"));
        assert_served(&outcome);
        assert_eq!(outcome.remarks(), "");
    }
}

#[test]
fn a_file_that_is_named_again_still_wins() {
    let sandbox = Sandbox::new()
        .with("cluster/a.yaml", shop::yaml())
        .with("cluster/b.yaml", APPLICATION.replace("shop.", "old."));
    assert_served(&sandbox.run("render -o json -f cluster -f cluster/a.yaml"));
}

#[test]
fn loops_and_broken_links_are_named_and_the_rest_is_read() {
    for (target, expected) in [
        (".", "a link that makes a loop"),
        ("..", "a link that makes a loop"),
        ("link", "a broken link"),
        ("absent", "a broken link"),
    ] {
        let sandbox = Sandbox::new()
            .with("cluster/shop.yaml", shop::yaml())
            .with("beside.yaml", "[not: yaml");
        link(
            &sandbox,
            &[("cluster/link", target), ("cluster/.#hidden.yaml", target)],
        );
        let outcome = sandbox.run("render -o json -f cluster");
        assert_served(&outcome);
        let note = format!("cluster/link: passed over {expected}");
        assert!(outcome.stderr.contains(&note), "{outcome:?}");
        assert_eq!(outcome.remarks().lines().count(), 1, "{outcome:?}");
    }
}

#[test]
fn a_broken_link_with_the_name_of_a_manifest_is_an_error() {
    let sandbox = Sandbox::new().with("cluster/shop.yaml", shop::yaml());
    link(&sandbox, &[("cluster/gone.yaml", "absent.yaml")]);
    sandbox
        .run("render -f cluster")
        .assert_error("cluster/gone.yaml");
}

#[test]
fn a_mounted_config_map_is_read_through_its_visible_links() {
    let sandbox = Sandbox::new()
        .with("mount/..2025_01_01/gateway.yaml", "[not: yaml")
        .with("mount/..2025_01_02/gateway.yaml", GATEWAY)
        .with("mount/..2025_01_02/apps/shop.yaml", APPLICATION);
    link(
        &sandbox,
        &[
            ("mount/..data", "..2025_01_02"),
            ("mount/gateway.yaml", "..data/gateway.yaml"),
            ("mount/apps", "..data/apps"),
        ],
    );
    for folder in ["mount", "mount/..data"] {
        let outcome = sandbox.run(&format!("render -o json -f {folder}"));
        assert_served(&outcome);
        assert_eq!(outcome.remarks(), "");
    }
}

#[test]
fn a_whole_number_may_be_written_as_a_float() {
    let json = json!(shop::objects()).to_string();
    for port in ["80.0", "8e1", "0.8E+2", "800e-1"] {
        assert_read_cleanly(shop::yaml().replace("port: 80", &format!("port: {port}")));
        assert_read_cleanly(json.replace(":80", &format!(":{port}")));
    }
    let with_numbers = |number: &str| {
        let input = shop::yaml()
            .replace(
                "{name: web}",
                &format!("{{name: web, generation: {number}}}"),
            )
            .replace("web, port", &format!("web, weight: {number}, port"))
            .replace(
                "  tunnelID",
                &format!("  originRequest: {{keepAliveConnections: {number}}}\n  tunnelID"),
            );
        render(input)
    };
    assert_eq!(with_numbers("3.0"), with_numbers("3"));
    assert_eq!(
        with_numbers("3.0").rules()[0]["originRequest"]["keepAliveConnections"],
        3
    );
}

#[test]
fn a_fraction_or_a_string_is_no_whole_number() {
    for (port, expected) in [
        ("80.5", "floating point `80.5`"),
        ("'80.0'", "string \"80.0\""),
    ] {
        let input = shop::yaml().replace("web, port: 80", &format!("web, port: {port}"));
        let outcome = pipe("render --strict -f -", input);
        assert_eq!(outcome.code, Some(1));
        assert!(outcome.stderr.contains(expected), "{outcome:?}");
    }
}

#[test]
fn files_and_standard_input_add_up_and_the_later_of_two_objects_wins() {
    let sandbox = Sandbox::new().with(
        "old.yaml",
        shop::yaml().replace("shop.example", "old.example"),
    );
    let outcome = sandbox.finish(
        &mut sandbox.command("render -o json -f old.yaml -f -"),
        APPLICATION.as_bytes(),
    );
    assert_served(&outcome);
    assert!(
        outcome
            .stderr
            .contains("stdin:7: HTTPRoute default/web replaces the one at old.yaml:29"),
        "{outcome:?}"
    );
}

#[test]
fn input_with_nothing_of_ours_says_so() {
    let outcome = render("");
    assert_eq!(outcome.json(), json!({"tunnels": [], "statuses": []}));
    assert!(
        outcome.stderr.contains("has no GatewayClass"),
        "{outcome:?}"
    );
}

#[test]
fn an_error_names_the_file_and_the_line() {
    for (tail, expected) in [
        (&b"kind: Service\n  name: web: x\n"[..], "bad.yaml:24: "),
        (b"kind: Service\nmetadata:\n\tname: web\n", "bad.yaml:25: "),
        (
            b"kind:\xc2\xa0Service\nmetadata: {}\n",
            "line 23 has a no-break space",
        ),
        (b"kind: Service\nspec: *undefined\n", "bad.yaml:24: "),
        (
            b"kind: Service\nmetadata: {name: a}\nkind: Service\n",
            "bad.yaml:23: this object has kind twice; is a --- missing",
        ),
        (
            b"kind: Service\n",
            "bad.yaml:23: the Service has no apiVersion",
        ),
        (
            b"apiVersion: v1\nkind: Service\n",
            "bad.yaml:23: the Service needs a metadata.name",
        ),
        (
            b"{apiVersion: v1, kind: Service, metadata: {name: [a]}}",
            "bad.yaml:23: the Service has a bad metadata.name",
        ),
        (
            b"Error from server\n",
            "bad.yaml:23: this is not a Kubernetes object",
        ),
        (
            b"kind: Service\n# caf\xe9\n",
            "bad.yaml:24: this is not UTF-8",
        ),
    ] {
        let sandbox =
            Sandbox::new().with("bad.yaml", [GATEWAY.as_bytes(), b"---\n", tail].concat());
        sandbox.run("render -f bad.yaml").assert_error(expected);
    }
}

#[test]
fn a_missing_file_or_an_empty_folder_is_an_error() {
    let sandbox = Sandbox::new().with("empty/README.md", "");
    sandbox
        .run("render -f absent.yaml")
        .assert_error("cannot read absent.yaml");
    sandbox
        .run("render -f empty")
        .assert_error("empty holds no .yaml, .yml or .json file");
}

#[test]
fn a_secret_is_never_printed_even_beside_an_error() {
    let secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: cloudflare}\nstringData: {api-token: hunter2";
    for (ending, code) in [("}", 0), ("]", 2)] {
        let outcome = render(shop::yaml() + secret + ending);
        assert_eq!(outcome.code, Some(code));
        assert!(!format!("{outcome:?}").contains("hunter2"), "{outcome:?}");
    }
}

#[test]
fn strict_fails_on_any_problem_but_degraded_and_still_prints() {
    let served = json!({"backendRefs": [{"name": "web", "port": 80}]});
    for (change, code, said) in [
        (json!({}), 0, ""),
        (
            json!({"sessionPersistence": {}}),
            0,
            "degraded: stdin:37: HTTPRoute default/new",
        ),
        (
            json!({"backendRefs": [{"name": "absent", "port": 80}]}),
            1,
            "problem: stdin:37: HTTPRoute default/new",
        ),
        (
            json!({"matches": "all"}),
            1,
            "problem: stdin:37: HTTPRoute default/new",
        ),
    ] {
        let spec =
            json!({"hostnames": ["new.example.com"], "rules": [served.clone().with(change)]});
        let input = shop::yaml() + &shop::route("new", json!({"spec": spec}));
        let (lax, strict) = (
            pipe("render -f -", &input),
            pipe("render --strict -f -", &input),
        );
        assert_eq!((lax.code, strict.code), (Some(0), Some(code)), "{strict:?}");
        assert_eq!(lax.stdout, strict.stdout);
        assert!(strict.stderr.starts_with(said), "{strict:?}");
    }
}

#[test]
fn a_foreign_policy_is_a_problem_only_where_it_targets_something_of_ours() {
    for (spec, expected) in [
        (
            json!({"targetRefs": [{"kind": "HTTPRoute", "name": "web"}]}),
            Some("targets HTTPRoute default/web"),
        ),
        (
            json!({"targetRef": {"kind": "Gateway", "name": "edge"}}),
            Some("targets Gateway default/edge"),
        ),
        (
            json!({"targetSelectors": [{"kind": "HTTPRoute"}]}),
            Some("may select HTTPRoute default/web"),
        ),
        (
            json!({"targetRefs": [{"kind": "HTTPRoute", "name": "theirs"}]}),
            None,
        ),
    ] {
        let version = "kuadrant.io/v1";
        let policy = json!({"apiVersion": version, "kind": "AuthPolicy", "metadata": {"name": "jwt"}, "spec": spec});
        let outcome = pipe(
            "render --strict -f -",
            format!("{}---\n{policy}", shop::yaml()),
        );
        let line = |what| {
            format!(
                "problem: stdin:37: AuthPolicy default/jwt {what}, and tunnelgate does not enforce it\n"
            )
        };
        assert_eq!(outcome.remarks(), expected.map(line).unwrap_or_default());
        assert_eq!(outcome.code, Some(expected.is_some().into()));
    }
}
