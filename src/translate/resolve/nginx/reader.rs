//! Reads one Ingress's annotations, and notes each that cannot be served.

use std::str::FromStr;

use super::catalogue::{self, Class, Stake};
use crate::api::{
    Meta, Name,
    finding::{Problem, Reason},
    ingress::annotations::{LONGEST_VALUE, NGINX_PREFIX},
};

pub struct Reader<'a> {
    pub meta: &'a Meta,
    pub faults: Vec<Fault>,
}

pub struct Fault {
    /// The whole key.
    pub annotation: String,
    pub stake: Stake,
    pub cause: String,
}

impl Fault {
    pub fn problem(&self) -> Problem {
        let cause = format!("annotation {}: {}", self.annotation, self.cause);
        Problem::new(Reason::InvalidAnnotation, cause).within(self.stake.outcome())
    }
}

impl<'a> Reader<'a> {
    /// Notes those that are never served.
    pub fn new(meta: &'a Meta) -> Self {
        let mut reader = Self {
            meta,
            faults: Vec::new(),
        };
        for (key, value) in &meta.annotations {
            if let Some(name) = key.strip_prefix(NGINX_PREFIX)
                && let Some(entry) = catalogue::find(name).filter(|it| it.class == Class::NotServed)
                && !["", "false", "off", "0"].contains(&&*value.to_ascii_lowercase())
            {
                reader.fail(name, entry.effect.to_owned());
            }
        }
        reader
    }

    pub fn name(&self) -> &'a Name {
        &self.meta.name
    }

    /// `name` has no prefix. An empty value is no value.
    pub fn get<T>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&'a str) -> Result<T, String>,
    ) -> Option<T> {
        let mut all = self.meta.annotations.iter();
        let (_, value) = all.find(|(key, value)| {
            key.strip_prefix(NGINX_PREFIX) == Some(name) && !value.is_empty()
        })?;
        let parsed = match value.len() {
            ..=LONGEST_VALUE => parse(value),
            _ => Err(format!("it is longer than {LONGEST_VALUE} bytes")),
        };
        parsed.map_err(|cause| self.fail(name, cause)).ok()
    }

    pub fn text(&mut self, name: &str) -> Option<&'a str> {
        self.get(name, Ok)
    }

    pub fn switch(&mut self, name: &str) -> Option<bool> {
        self.get(name, switch)
    }

    pub fn number<T: FromStr>(&mut self, name: &str) -> Option<T> {
        self.get(name, |text| {
            text.parse()
                .map_err(|_| format!("{text:?} is not a whole number in range"))
        })
    }

    /// Of items with commas between.
    pub fn list<T>(
        &mut self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<Vec<T>> {
        self.get(name, |text| {
            text.split(',')
                .map(str::trim)
                .filter(|it| !it.is_empty())
                .map(parse)
                .collect()
        })
    }

    pub fn fail(&mut self, name: &str, cause: String) {
        self.faults.push(Fault {
            annotation: format!("{NGINX_PREFIX}{name}"),
            stake: catalogue::find(name).map_or(Stake::Ingress, |entry| entry.stake),
            cause,
        });
    }
}

pub fn switch(text: &str) -> Result<bool, String> {
    match &*text.to_ascii_lowercase() {
        "true" | "on" | "1" => Ok(true),
        "false" | "off" | "0" => Ok(false),
        _ => Err(format!("it is {text:?}; write true or false")),
    }
}
