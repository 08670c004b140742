//! An object as it arrives, and as the caches keep it.

use std::{any::Any, collections::BTreeMap};

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use super::{
    EXPOSE_PREFIX, FIELD_MANAGER, GATEWAY_GROUP, INSTALLATION_LABEL, Kind, Name, OUR_GROUP,
    endpoints::{Endpoint, EndpointPort, EndpointSlice, SERVICE_LABEL},
    ingress::annotations,
};

/// In bytes, of a ConfigMap that holds headers.
pub const MOST_HEADER_DATA: usize = 4096;
/// On a Namespace: the users that OpenShift assigns to its pods.
const UID_RANGE: &str = "openshift.io/sa.scc.uid-range";

/// Any object, with its spec and status still unparsed, so that reading a list cannot fail on one item.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct RawObject {
    pub metadata: RawMeta,
    pub spec: Option<Box<RawValue>>,
    pub status: Option<Box<RawValue>>,
    /// What a Role has in place of a spec.
    pub rules: Option<Box<RawValue>>,
    /// What a RoleBinding has in place of a spec.
    pub subjects: Option<Box<RawValue>>,
    /// What a ConfigMap has in place of a spec, cut down to what we could use.
    #[serde(deserialize_with = "usable_data")]
    pub data: Option<Box<RawValue>>,
    /// What an EndpointSlice has in place of a spec.
    pub endpoints: Option<Box<[Endpoint]>>,
    pub ports: Option<Box<[EndpointPort]>>,
}

/// A CA bundle, or a list of headers. Other keys can hold a megabyte, so they go before the object is queued.
fn usable_data<'de, D: Deserializer<'de>>(data: D) -> Result<Option<Box<RawValue>>, D::Error> {
    let whole = Box::<RawValue>::deserialize(data)?;
    let mut keys: BTreeMap<String, &RawValue> =
        serde_json::from_str(whole.get()).unwrap_or_default();
    let is_small = whole.get().len() <= MOST_HEADER_DATA;
    keys.retain(|key, _| is_small || key == "ca.crt");
    Ok(serde_json::value::to_raw_value(&keys).ok())
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RawMeta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
    #[serde(rename = "managedFields", deserialize_with = "lists_us")]
    pub is_written_by_us: bool,
}

fn lists_us<'de, D: Deserializer<'de>>(managed_fields: D) -> Result<bool, D::Error> {
    #[derive(Deserialize)]
    struct Entry {
        manager: Option<Box<str>>,
    }
    let entries = Vec::<Entry>::deserialize(managed_fields)?;
    Ok(entries
        .iter()
        .any(|entry| entry.manager.as_deref() == Some(FIELD_MANAGER)))
}

impl RawMeta {
    pub fn qualified_name(&self, kind: Kind) -> Name {
        if kind.is_namespaced() {
            Name::new(&self.namespace, &self.name)
        } else {
            Name::of(&self.name)
        }
    }
}

/// The metadata that can change what we do.
#[derive(Debug, PartialEq)]
pub struct Meta {
    pub name: Name,
    pub uid: String,
    pub generation: i64,
    /// `Timestamp::MAX` for an object that is not created yet, which makes it the newest.
    pub created: Timestamp,
    pub deleting: bool,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
}

impl Meta {
    fn new(kind: Kind, raw: RawMeta) -> Self {
        // Others' annotations can hold a whole Secret (`last-applied-configuration`).
        let used = |key: &str| {
            key.starts_with(OUR_GROUP)
                || key.starts_with(EXPOSE_PREFIX)
                || key.starts_with(GATEWAY_GROUP)
        };
        let kept = |(key, value): (String, String)| match kind {
            _ if used(&key) || key == UID_RANGE => Some((key, value)),
            Kind::Ingress | Kind::IngressClass => {
                let value = annotations::worth_keeping(&key, &value)?.to_owned();
                Some((key, value))
            }
            _ => None,
        };
        let can_be_selected = kind.has_listeners()
            || matches!(kind, Kind::Namespace | Kind::HttpRoute | Kind::GrpcRoute);
        let is_read =
            |(key, _): &(String, String)| can_be_selected || used(key) || key == SERVICE_LABEL;
        Self {
            name: raw.qualified_name(kind),
            uid: raw.uid,
            generation: raw.generation,
            created: raw.creation_timestamp.unwrap_or(Timestamp::MAX),
            deleting: raw.deletion_timestamp.is_some(),
            labels: raw.labels.into_iter().filter(is_read).collect(),
            annotations: raw.annotations.into_iter().filter_map(kept).collect(),
            finalizers: raw.finalizers,
        }
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    /// Whether the platform picks the user of this Namespace's pods.
    pub fn assigns_users(&self) -> bool {
        self.annotations.contains_key(UID_RANGE)
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|held| held == finalizer)
    }

    /// Lower sorts first: the older object, then `namespace/name` (the Gateway API's rule for conflicts).
    pub fn seniority(&self) -> (Timestamp, &Name) {
        (self.created, &self.name)
    }
}

/// The part of an object's `spec` that we read.
pub trait Spec: DeserializeOwned + Default + PartialEq + 'static {
    /// The field that tells whether an object concerns us. It is still read when the rest cannot be.
    const ANCHOR: &'static str = "";
}

/// For kinds whose metadata is all that we read.
#[derive(Debug, Default, PartialEq, Deserialize)]
pub struct NoSpec {}

impl Spec for NoSpec {}

#[derive(Debug)]
pub struct Object<S: ?Sized = NoSpec> {
    pub meta: Meta,
    pub resource_version: String,
    /// Why the spec could not be read. `spec` then holds its [`Spec::ANCHOR`] at most.
    pub unreadable: Option<String>,
    /// One of its fields is as we last wrote it.
    pub is_written_by_us: bool,
    status: Option<Box<RawValue>>,
    /// The whole spec, kept only for objects that we created.
    whole_spec: Option<Box<RawValue>>,
    pub spec: S,
}

pub type AnyObject = Object<dyn Any>;

impl<S: Spec> Object<S> {
    pub fn new(kind: Kind, raw: RawObject) -> Self {
        let slice;
        let content = match kind {
            Kind::ConfigMap => &raw.data,
            Kind::EndpointSlice => {
                let (endpoints, ports) = (raw.endpoints, raw.ports);
                slice = serde_json::value::to_raw_value(&EndpointSlice { endpoints, ports }).ok();
                &slice
            }
            _ => &raw.spec,
        };
        let text = content.as_deref().map_or("{}", RawValue::get);
        let (spec, unreadable) = read_spec(text);
        let is_ours = raw.metadata.labels.contains_key(INSTALLATION_LABEL);
        Self {
            resource_version: raw.metadata.resource_version.clone(),
            unreadable,
            is_written_by_us: raw.metadata.is_written_by_us,
            status: raw.status.filter(|_| kind != Kind::Service),
            whole_spec: raw.spec.or(raw.rules).or(raw.subjects).filter(|_| is_ours),
            meta: Meta::new(kind, raw.metadata),
            spec,
        }
    }

    /// Takes what a newer copy with the same metadata and spec may differ in. Those two stay where they were listed,
    /// beside their neighbours: scattered by a status write each, they slow every resync down.
    pub fn take_incidentals(&mut self, newer: Self) {
        let Self {
            meta: _,
            spec: _,
            unreadable: _,
            resource_version,
            is_written_by_us,
            status,
            whole_spec,
        } = newer;
        self.resource_version = resource_version;
        self.is_written_by_us = is_written_by_us;
        self.status = status;
        self.whole_spec = whole_spec;
    }
}

impl<S: ?Sized> Object<S> {
    /// The stored status, or the default where there is none of that shape.
    pub fn status<T: DeserializeOwned + Default>(&self) -> T {
        parse_or_default(self.status.as_deref())
    }

    /// Whether the stored status has this text anywhere: a cheap test that spares parsing it.
    pub fn status_mentions(&self, text: &str) -> bool {
        self.status
            .as_deref()
            .is_some_and(|status| status.get().contains(text))
    }

    pub fn whole_spec(&self) -> Value {
        parse_or_default(self.whole_spec.as_deref())
    }
}

fn parse_or_default<T: DeserializeOwned + Default>(raw: Option<&RawValue>) -> T {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok())
        .unwrap_or_default()
}

/// The spec, or else its anchor alone and why the rest cannot be read.
fn read_spec<S: Spec>(text: &str) -> (S, Option<String>) {
    let mut value: Value = match serde_json::from_str(text) {
        Ok(value) => value,
        Err(error) => return (S::default(), Some(format!("spec: {error}"))),
    };
    let why = match typed(&value) {
        Ok(spec) => return (spec, None),
        Err(why) => why,
    };
    let Some(fields) = value.as_object_mut() else {
        return (S::default(), Some(why));
    };
    fields.retain(|key, _| key == S::ANCHOR);
    (typed(&value).unwrap_or_default(), Some(why))
}

/// From a `Value`, so that an error has the field's path in place of a position in text that the user never
/// saw, and a list has no room to spare.
fn typed<S: Spec>(value: &Value) -> Result<S, String> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = format!("spec.{}", error.path());
        format!("{}: {}", path.trim_end_matches('.'), error.inner())
    })
}

/// Removes the fields that are null, as the API server does.
pub fn strip_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(strip_nulls),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(strip_nulls);
        }
        _ => {}
    }
}
