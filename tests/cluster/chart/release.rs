//! Runs Helm against a world's cluster, and stands in for the kubelet that it lacks.

use std::{
    env,
    path::PathBuf,
    process::{Command, Output},
};

use serde_json::{Value, json};
use tempfile::TempDir;
use testbed::{Daemon, World, assets, kubernetes::User, manifests, objects::*, until};

/// The id of the daemon's Deployment, ServiceAccount and Lease.
pub const DAEMON: &str = "tunnelgate-system/tunnelgate";
pub const RELEASE_JOB: &str = "tunnelgate-system/tunnelgate-release";

pub fn chart() -> PathBuf {
    manifests::repository().join("deploy/helm/tunnelgate")
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(
        status.success(),
        "{:?} failed:\n{stdout}{stderr}",
        command.get_args()
    );
    stdout
}

/// The release `tunnelgate` in [`SYSTEM`].
pub struct Release<'a> {
    world: &'a World,
    home: TempDir,
}

impl<'a> Release<'a> {
    /// Makes the namespace, which admits only `restricted` pods, and the Secret.
    pub fn prepare(world: &'a World) -> Self {
        let restricted =
            json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
        let token = secret(CREDENTIALS, &[("api-token", testbed::cloudflare::TOKEN)]);
        world
            .cluster
            .apply([namespace(SYSTEM).with(restricted), token]);
        Self {
            world,
            home: tempfile::tempdir().unwrap(),
        }
    }

    pub fn helm(&self, words: &str) -> Command {
        let mut helm = Command::new(
            assets::tool("helm", "kubernetes-helm").unwrap_or_else(|cure| panic!("{cure}")),
        );
        helm.env_clear()
            .env("HOME", self.home.path())
            .env("KUBECONFIG", self.world.cluster.kubeconfig(User::Admin));
        helm.args(words.split(' ')).args(["--namespace", SYSTEM]);
        helm
    }

    /// `verb` is `install`, `upgrade` or `template`.
    pub fn with_values(&self, verb: &str, chart: PathBuf, values: &Value) -> Command {
        let file = self.home.path().join("values.json");
        std::fs::write(&file, values.to_string()).unwrap();
        let mut helm = self.helm(&format!("{verb} tunnelgate"));
        helm.arg(chart).arg("--values").arg(file);
        helm
    }

    /// Installs on a pooled cluster, whose CRDs are not the chart's to take.
    pub fn install(&self, values: Value) {
        succeed(
            self.with_values("install", chart(), &values)
                .arg("--skip-crds"),
        );
        self.wait_for_rights();
    }

    /// The authorizer learns of new roles from a watch.
    pub fn wait_for_rights(&self) {
        until("the roles are in force", || {
            self.may("list secrets") && self.may(&format!("get leases in {SYSTEM}"))
        });
    }

    /// Whether the ServiceAccount has a right, written as `<verb> <resource> [in <namespace>]`.
    pub fn may(&self, right: &str) -> bool {
        let (action, namespace) = right.split_once(" in ").unwrap_or((right, ""));
        let mut kubectl = self.world.cluster.kubectl();
        kubectl.args([
            "auth",
            "can-i",
            "--as",
            &format!("system:serviceaccount:{SYSTEM}:tunnelgate"),
        ]);
        kubectl.arg(if namespace.is_empty() {
            "--all-namespaces".into()
        } else {
            format!("--namespace={namespace}")
        });
        let Output { stdout, stderr, .. } = kubectl.args(action.split(' ')).output().unwrap();
        let [answer, doubt] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(doubt.is_empty(), "{right}: {doubt}");
        answer.trim() == "yes"
    }

    /// What a pod of a Deployment or Job would run: its arguments and environment, as its ServiceAccount.
    pub fn pod(&self, kind: &str, id: &str) -> Command {
        let template = &self.world.exists(kind, id)["spec"]["template"];
        let path = format!("/api/v1/namespaces/{SYSTEM}/pods?dryRun=All");
        let pod = template.clone().with(json!({"metadata": {"name": "pod"}}));
        let (status, answer) = self.world.cluster.request("POST", &path, Some(&pod));
        assert_eq!(status, 201, "the pod is not admitted: {answer}");

        let (container, account) = (
            &template["spec"]["containers"][0],
            text(&template["spec"]["serviceAccountName"]),
        );
        let mut command = self.world.command();
        command
            .current_dir(self.home.path())
            .args(items(&container["args"]).iter().map(text));
        command.env(
            "KUBECONFIG",
            self.world
                .cluster
                .service_account_kubeconfig(&format!("{SYSTEM}/{account}")),
        );
        command.env_remove("CF_NAMESPACE");
        let mut set: Vec<(&str, String)> = Vec::new();
        for variable in items(&container["env"]) {
            let value = match text(&variable["valueFrom"]["fieldRef"]["fieldPath"]) {
                "" => set
                    .iter()
                    .fold(text(&variable["value"]).to_owned(), |it, (name, value)| {
                        it.replace(&format!("$({name})"), value)
                    }),
                "metadata.namespace" => SYSTEM.to_owned(),
                path => {
                    text(&template["metadata"]["annotations"][path.split('\'').nth(1).unwrap()])
                        .to_owned()
                }
            };
            set.push((text(&variable["name"]), value));
        }
        command.envs(set);
        command
    }

    pub fn start_daemon(&self) -> Daemon {
        let daemon = self.world.spawn(&mut self.pod("Deployment", DAEMON));
        daemon.wait_ready();
        daemon
    }

    pub fn complete_job(&self) {
        let time = "2030-01-01T00:00:00Z";
        let conditions =
            ["SuccessCriteriaMet", "Complete"].map(|kind| json!({"type": kind, "status": "True"}));
        let status = json!({"startTime": time, "completionTime": time, "succeeded": 1, "conditions": conditions});
        self.world.cluster.patch_status("Job", RELEASE_JOB, status);
    }
}

/// `TUNNELGATE_BINARY` tries an installed program in place of the one that Cargo has just built.
pub fn program() -> PathBuf {
    env::var_os("TUNNELGATE_BINARY").map_or_else(|| crate::PROGRAM.into(), PathBuf::from)
}
