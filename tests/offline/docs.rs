//! The manual says what the program does.

use std::{collections::BTreeSet, fs};

use serde_json::Value;
use testbed::{manifests::repository, objects::items};

use crate::program::Sandbox;

fn page(name: &str) -> String {
    fs::read_to_string(repository().join(name)).unwrap()
}

/// The first two cells of each table row under a heading, without their backticks.
fn rows(page: &str, heading: &str) -> BTreeSet<(String, String)> {
    let section = page
        .split("\n## ")
        .find(|section| section.starts_with(&format!("{heading}\n")))
        .unwrap();
    let row = |line: &str| {
        let mut cells = line
            .split('|')
            .skip(1)
            .map(|cell| cell.trim().trim_matches('`').to_owned());
        (cells.next().unwrap(), cells.next().unwrap())
    };
    section
        .lines()
        .filter(|line| line.starts_with("| `"))
        .map(row)
        .collect()
}

#[test]
fn every_setting_is_listed_with_its_default() {
    let help = Sandbox::new()
        .run("--help")
        .stdout
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let flags = help.split("[CF_").skip(1).map(|rest| {
        let setting = rest.split(']').next().unwrap();
        let (name, default) = setting.split_once(", default ").unwrap_or((setting, ""));
        (format!("CF_{name}"), default.to_owned())
    });
    let settings: BTreeSet<_> = flags
        .chain([("CF_API_TOKEN".to_owned(), String::new())])
        .collect();
    assert_eq!(rows(&page("docs/settings.md"), "The process"), settings);
}

#[test]
fn every_field_of_our_kinds_is_listed() {
    let (page, crds) = (
        page("docs/settings.md"),
        Sandbox::new().run("crds -o json").json(),
    );
    let fields = |schema: &Value| {
        schema["properties"]
            .as_object()
            .cloned()
            .unwrap_or_default()
    };
    for crd in items(&crds["items"]).iter().map(|crd| &crd["spec"]) {
        let spec = fields(&crd["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]);
        let listed = rows(&page, crd["names"]["kind"].as_str().unwrap());
        assert_eq!(
            Vec::from_iter(listed.iter().map(|(name, _)| name)),
            Vec::from_iter(spec.keys())
        );
        for inner in spec.values().flat_map(fields).map(|(name, _)| name) {
            assert!(
                page.contains(&format!("`{inner}`")),
                "{inner} is not described"
            );
        }
    }
}

#[test]
fn every_alert_has_its_cure() {
    let rules = page("deploy/helm/tunnelgate/files/alerts.yaml");
    let alerts: BTreeSet<_> = rules
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- alert: "))
        .collect();
    let listed = rows(&page("docs/operating.md"), "Alerts");
    assert_eq!(
        listed
            .iter()
            .map(|(name, _)| name.as_str())
            .collect::<BTreeSet<_>>(),
        alerts
    );
}

#[test]
fn the_output_that_is_shown_is_real() {
    let samples = repository().join("config/samples");
    let mut checked = 0;
    for text in ["README.md", "docs/commands.md"].map(page) {
        for block in text.split("```console\n$ tunnelgate ").skip(1) {
            let (command, shown) = block.split("```").next().unwrap().split_once('\n').unwrap();
            let (args, _) = command.split_once("config/samples").unwrap();
            let sandbox = Sandbox::new();
            let printed = sandbox
                .finish(sandbox.command(args).arg(&samples), b"")
                .stdout;
            assert!(
                printed.starts_with(shown),
                "tunnelgate {command} prints:\n{printed}"
            );
            checked += 1;
        }
    }
    assert_eq!(checked, 2);
}

fn pages() -> Vec<(String, String)> {
    let files = fs::read_dir(repository().join("docs")).unwrap();
    let names = files.map(|it| format!("docs/{}", it.unwrap().file_name().display()));
    let all = names.chain(["README.md".to_owned()]);
    all.map(|name| (page(&name), name)).collect()
}

/// A page's manifests are laid over what its readers are taken to have.
#[test]
fn every_manifest_is_served_as_it_is_written() {
    let mut checked = 0;
    for (text, name) in pages() {
        let fenced = text
            .split("```yaml\n")
            .skip(1)
            .map(|it| it.split("```").next().unwrap());
        let piped = text
            .split("-f - <<'EOF'\n")
            .skip(1)
            .map(|it| it.split("\nEOF").next().unwrap());
        let manifests = Vec::from_iter(fenced.chain(piped).filter(|it| it.contains("apiVersion:")));
        if manifests.is_empty() {
            continue;
        }
        checked += manifests.len();
        let sandbox = Sandbox::new();
        let mut command = sandbox.command("render --strict -f");
        command
            .arg(repository().join("tests/offline/reader.yaml"))
            .args(["-f", "-"]);
        let outcome = sandbox.finish(&mut command, manifests.join("\n---\n").as_bytes());
        assert_eq!(outcome.code, Some(0), "{name}: {}", outcome.stderr);
    }
    assert!(checked >= 10, "{checked}");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "")
            .replace(' ', "-")
    };
    for (text, name) in pages()
        .into_iter()
        .chain(["CHANGELOG.md", "CONTRIBUTING.md"].map(|it| (page(it), it.to_owned())))
    {
        let own = repository().join(&name);
        for link in text
            .split("](")
            .skip(1)
            .map(|it| it.split(')').next().unwrap())
            .filter(|it| !it.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                own.clone()
            } else {
                own.with_file_name(file)
            };
            assert!(target.exists(), "{name} links to {link}");
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|it| it.starts_with('#') && anchor(it) == heading)
            };
            assert!(
                heading.is_empty() || has_heading(),
                "{name} links to {link}"
            );
        }
    }
}
