//! An administrator's client. Objects are JSON, named `namespace/name` or just `name`, and a refusal panics.

use std::io::{BufRead, BufReader};

use reqwest::{Certificate, Method};
use serde_json::{Value, json};

use super::kinds::Kind;
use crate::{loopback, manifests, objects, until, way};

#[derive(Clone)]
pub struct Client {
    http: reqwest::blocking::Client,
    server: String,
    token: String,
}

impl Client {
    pub(super) fn new(server: String, roots: Vec<Certificate>, token: &str) -> Self {
        let http = loopback::client()
            .tls_certs_only(roots)
            .build()
            .expect("cannot build an HTTP client");
        Self {
            http,
            server,
            token: token.into(),
        }
    }

    /// Applies on the server side, taking fields over from other managers.
    #[track_caller]
    pub fn apply(&self, objects: impl IntoIterator<Item = Value>) {
        for object in objects {
            if let Err(refusal) = self.try_apply(&object) {
                panic!(
                    "cannot apply {} {}: {refusal}",
                    object["kind"],
                    objects::id(&object)
                );
            }
        }
    }

    #[track_caller]
    pub fn apply_yaml(&self, yaml: &str) {
        self.apply(manifests::parse(yaml));
    }

    /// Returns the stored object, or the server's reason for refusing it.
    #[track_caller]
    pub fn try_apply(&self, object: &Value) -> Result<Value, String> {
        self.try_apply_as("testbed", object)
    }

    /// [`Self::try_apply`], under another field manager.
    #[track_caller]
    pub fn try_apply_as(&self, manager: &str, object: &Value) -> Result<Value, String> {
        let kind = Kind::named(object["kind"].as_str().expect("an object has a kind"));
        let path = format!(
            "{}?fieldManager={manager}&force=true",
            kind.path(&objects::id(object))
        );
        let mut object = object.clone();
        object["apiVersion"] = kind.api_version.into();
        match self.send(
            "PATCH",
            &path,
            "application/apply-patch+yaml",
            Some(&object),
        ) {
            Ok((200 | 201, stored)) => Ok(stored),
            Ok((status, refusal)) => Err(format!(
                "{status}: {}",
                refusal["message"].as_str().unwrap_or_default()
            )),
            Err(error) => Err(format!("{error:?}")),
        }
    }

    #[track_caller]
    pub fn get(&self, kind: &str, id: &str) -> Option<Value> {
        let path = Kind::named(kind).path(id);
        match self.request("GET", &path, None) {
            (200, object) => Some(object),
            (404, _) => None,
            (status, refusal) => panic!("GET {path}: {status} {refusal}"),
        }
    }

    /// The objects of all namespaces.
    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Value> {
        objects::items(&self.expect("GET", &Kind::named(kind).list_path(), None)["items"]).to_vec()
    }

    /// The resource version that the cluster has come to.
    pub fn version(&self) -> String {
        let list = self.expect("GET", &Kind::named("Secret").list_path(), None);
        objects::text(&list["metadata"]["resourceVersion"]).into()
    }

    /// Each version that an object has had since a [`Self::version`], oldest first. None if it does not exist now.
    #[track_caller]
    pub fn versions(&self, kind: &str, id: &str, since: &str) -> Vec<Value> {
        let Some(latest) = self.get(kind, id) else {
            return Vec::new();
        };
        let path = Kind::named(kind).path(id);
        let (collection, name) = path.rsplit_once('/').expect("a path has a name");
        let url = format!(
            "{}{collection}?watch=true&fieldSelector=metadata.name={name}&resourceVersion={since}",
            self.server
        );
        let stream = self.http.get(url).bearer_auth(&self.token).send();
        let mut versions = Vec::new();
        for line in BufReader::new(stream.expect("cannot watch")).lines() {
            let event: Value = serde_json::from_str(&line.expect("the watch broke")).unwrap();
            assert_ne!(event["type"], "ERROR", "{event}");
            versions.push(event["object"].clone());
            if event["object"]["metadata"] == latest["metadata"] {
                break;
            }
        }
        versions
    }

    /// A JSON merge patch: `null` removes a field, and a list is replaced whole.
    #[track_caller]
    pub fn patch(&self, kind: &str, id: &str, change: Value) -> Value {
        self.expect("PATCH", &Kind::named(kind).path(id), Some(&change))
    }

    /// Merges `status` into the object's status.
    #[track_caller]
    pub fn patch_status(&self, kind: &str, id: &str, status: Value) -> Value {
        self.expect(
            "PATCH",
            &format!("{}/status", Kind::named(kind).path(id)),
            Some(&json!({"status": status})),
        )
    }

    /// Plays the Deployment controller: every pod of this generation is ready. Returns false if the
    /// Deployment has changed or gone since it was read.
    #[track_caller]
    pub fn report_rolled_out(&self, deployment: &Value) -> bool {
        let (metadata, pods) = (&deployment["metadata"], &deployment["spec"]["replicas"]);
        let pod_table = way::table_key(deployment)
            .map(|key| json!({"type": way::POD_TABLE, "status": "True", "message": key}));
        let change = json!({
            "metadata": {"resourceVersion": metadata["resourceVersion"]},
            "status": {
                "observedGeneration": metadata["generation"],
                "replicas": pods,
                "updatedReplicas": pods,
                "readyReplicas": pods,
                "availableReplicas": pods,
                "unavailableReplicas": 0,
                "conditions": Value::from_iter(pod_table),
            },
        });
        let path = Kind::named("Deployment").path(&objects::id(deployment));
        match self.request("PATCH", &format!("{path}/status"), Some(&change)) {
            (200, _) => true,
            (404 | 409, _) => false,
            (status, refusal) => panic!("PATCH {path}/status: {status} {refusal}"),
        }
    }

    /// Asks for deletion, and does not wait for finalizers.
    #[track_caller]
    pub fn delete(&self, kind: &str, id: &str) {
        self.expect("DELETE", &Kind::named(kind).path(id), None);
    }

    /// Applies definitions, and waits until discovery lists them and they are served.
    pub fn install_crds(&self, crds: Vec<Value>) {
        self.apply(crds.clone());
        for spec in crds.iter().map(|crd| &crd["spec"]) {
            let plural = objects::text(&spec["names"]["plural"]);
            for version in objects::items(&spec["versions"])
                .iter()
                .filter(|version| version["served"] == true)
            {
                let root = format!(
                    "/apis/{}/{}",
                    objects::text(&spec["group"]),
                    objects::text(&version["name"])
                );
                until(&format!("{root}/{plural} is served"), || {
                    objects::items(&self.request("GET", &root, None).1["resources"])
                        .iter()
                        .any(|r| r["name"] == plural)
                        && self.request("GET", &format!("{root}/{plural}"), None).0 == 200
                });
            }
        }
    }

    /// Any request, with its status and body. A `PATCH` is a merge patch, and a body that is not JSON is a string.
    #[track_caller]
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> (u16, Value) {
        let media_type = if method == "PATCH" {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        match self.send(method, path, media_type, body) {
            Ok(answer) => answer,
            Err(error) => panic!("{method} {path}: {error:?}"),
        }
    }

    #[track_caller]
    pub(super) fn expect(&self, method: &str, path: &str, body: Option<&Value>) -> Value {
        let (status, answer) = self.request(method, path, body);
        assert!(status < 300, "{method} {path}: {status} {answer}");
        answer
    }

    pub(super) fn is_ready(&self) -> bool {
        // The default namespace is made in the background, and readiness does not wait for it.
        ["/readyz", "/api/v1/namespaces/default"]
            .iter()
            .all(|path| {
                matches!(
                    self.send("GET", path, "application/json", None),
                    Ok((200, _))
                )
            })
    }

    fn send(
        &self,
        method: &str,
        path: &str,
        media_type: &str,
        body: Option<&Value>,
    ) -> reqwest::Result<(u16, Value)> {
        let method = Method::from_bytes(method.as_bytes()).expect("not an HTTP method");
        let request = self
            .http
            .request(method, format!("{}{path}", self.server))
            .bearer_auth(&self.token);
        let body = body.map(Value::to_string).unwrap_or_default();
        let response = request
            .header("content-type", media_type)
            .body(body)
            .send()?;
        let (status, text) = (response.status().as_u16(), response.text()?);
        Ok((
            status,
            serde_json::from_str(&text).unwrap_or(Value::String(text)),
        ))
    }
}
