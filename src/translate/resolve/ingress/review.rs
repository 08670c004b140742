//! What each annotation does here, and where a path is read otherwise than in ingress-nginx.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    annotated::OURS,
    index::{Ingress, Ingresses},
    paths::PathReading,
    site::{Site, sites},
    strrl,
};
use crate::{
    api::{
        Name,
        ingress::annotations::{CLASS, NGINX_PREFIX, PUBLIC},
        snapshot::Snapshot,
    },
    translate::{
        options::Options,
        resolve::{
            context::Context,
            nginx::catalogue::{self, Class},
        },
    },
};

#[derive(Clone, Serialize)]
pub struct Review {
    pub annotations: Vec<Effect>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Effect {
    pub annotation: String,
    pub class: &'static str,
    pub effect: String,
}

/// Of each Ingress of ours about which there is something to say.
pub fn reviews(snapshot: &Snapshot, options: &Options) -> BTreeMap<Name, Review> {
    let cx = Context::new(snapshot, options);
    let all = Ingresses::new(snapshot, options);
    let mut reviews = BTreeMap::new();
    for ingress in all.all() {
        let review = review(&cx, &all, ingress);
        if !review.annotations.is_empty() || !review.notes.is_empty() {
            reviews.insert(ingress.name().clone(), review);
        }
    }
    reviews
}

/// `None` unless the Ingress is ours.
pub fn review_of(name: &Name, snapshot: &Snapshot, options: &Options) -> Option<Review> {
    let all = Ingresses::new(snapshot, options);
    let ingress = all.get(name)?;
    Some(review(&Context::new(snapshot, options), &all, ingress))
}

fn review<'a>(cx: &Context<'_>, all: &'a Ingresses<'a>, ingress: &'a Ingress<'a>) -> Review {
    let annotations = &ingress.object.meta.annotations;
    let keys = annotations.keys().filter(|key| *key != CLASS);
    let sites = sites(all, ingress);
    Review {
        annotations: keys.map(|key| effect(ingress, key)).collect(),
        notes: sites.iter().flat_map(|site| notes(cx, site)).collect(),
    }
}

fn effect(ingress: &Ingress<'_>, key: &str) -> Effect {
    let faults = &ingress.reading.faults;
    let fault = faults.iter().find(|it| it.annotation == key);
    let entry = key.strip_prefix(NGINX_PREFIX).and_then(catalogue::find);
    let (class, effect) = match (fault, entry) {
        (Some(fault), _) => (
            Class::NotServed,
            format!("{}: {}", fault.stake.outcome(), fault.cause),
        ),
        (None, Some(entry)) if entry.class != Class::NotServed => {
            (entry.class, entry.effect.to_owned())
        }
        (None, Some(_)) => (Class::NoEffect, "it asks for nothing".to_owned()),
        _ if key == PUBLIC => (Class::Served, "waives a SecurityPolicy".to_owned()),
        _ if OURS.contains(&key) => (Class::Served, "applies the object that it names".to_owned()),
        _ if strrl::is_served(key) => (
            Class::Served,
            "sets how the backend is spoken to".to_owned(),
        ),
        _ => (Class::NoEffect, "it is not known".to_owned()),
    };
    Effect {
        annotation: key.to_owned(),
        class: class.into(),
        effect,
    }
}

fn notes(cx: &Context<'_>, site: &Site<'_>) -> Vec<String> {
    let is_guarded = site.is_guarded(cx);
    let differing = site.paths.iter().filter(|it| {
        !site.ingress.is_canary() && site.reading(it, is_guarded) == PathReading::AsTyped
    });
    let notes = differing.filter_map(|path| {
        let more = match site.nginx_reading(path) {
            PathReading::StringPrefix if !path.path.ends_with('/') => "any longer name",
            PathReading::Pattern => "any longer name, and any case",
            _ => return None,
        };
        Some(format!(
            "{}{} takes whole path elements here; in ingress-nginx it also takes {more}",
            site.host, path.path
        ))
    });
    notes.collect()
}
