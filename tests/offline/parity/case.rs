//! One visit, the backend's part in it, and the result that is right.

use std::collections::BTreeSet;

use testbed::{
    connector::{Turn, Visit},
    wire::encode,
};

use super::{
    backend::{Act, DATE, Script},
    grpc::Step,
    rig::Hop,
    transcript::{Transcript, without_digest},
};

pub struct Case {
    pub name: String,
    pub visit: Visit,
    pub script: Script,
    pub times: usize,
    pub skips: Option<Hop>,
    pub difference: Option<Difference>,
    /// Lines of the direct rule's transcript, so that two like failures do not pass.
    shown: Vec<String>,
}

pub struct Difference {
    /// The first cell of its row in the manual.
    pub row: &'static str,
    changes: Vec<&'static str>,
    only_over: Option<Hop>,
}

impl Case {
    /// A request to the plain backend, which reads it and answers 200.
    pub fn new(name: &str, method: &'static str, target: &str) -> Self {
        Self {
            name: name.to_owned(),
            visit: Visit::new(method, "web.example.com", target),
            script: Script::default(),
            times: 1,
            skips: None,
            difference: None,
            shown: Vec::new(),
        }
        .reply("200 OK", "Content-Length: 2\r\n\r\nok")
    }

    pub fn get(name: &str) -> Self {
        Self::new(name, "GET", "/")
    }

    pub fn post(name: &str) -> Self {
        Self::new(name, "POST", "/")
    }

    /// One of the hostnames in `site.yaml`.
    pub fn host(mut self, host: &'static str) -> Self {
        self.visit.host = host;
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.visit.headers.add(name, value);
        self
    }

    pub fn body(self, body: impl AsRef<[u8]>) -> Self {
        let length = body.as_ref().len().to_string();
        self.header("content-length", &length)
            .body_of_no_length(body)
    }

    pub fn body_of_no_length(self, body: impl AsRef<[u8]>) -> Self {
        self.visitor([send(body), Turn::Finish])
    }

    pub fn visitor(mut self, turns: impl Into<Vec<Turn>>) -> Self {
        self.visit.turns = turns.into();
        self
    }

    /// The backend reads the request, and then sends this [`response`].
    pub fn reply(self, status: &str, rest: &str) -> Self {
        self.backend([Act::ReadBody, response(status, rest)])
            .status(&status[..3])
    }

    pub fn backend(mut self, acts: impl Into<Vec<Act>>) -> Self {
        self.script.http1 = acts.into();
        self
    }

    pub fn http2_backend(mut self, steps: impl Into<Vec<Step>>) -> Self {
        self.script.http2 = steps.into();
        self
    }

    pub fn not_over(mut self, hop: Hop) -> Self {
        self.skips = Some(hop);
        self
    }

    /// For a result that hangs on a race.
    pub fn times(mut self, times: usize) -> Self {
        self.times = times;
        self
    }

    /// The status that the visitor gets on a direct rule. It comes before [`Self::shows`].
    pub fn status(mut self, status: &str) -> Self {
        self.shown = vec![format!("< {status}")];
        self
    }

    pub fn shows(mut self, line: &str) -> Self {
        self.shown.push(line.to_owned());
        self
    }

    /// `changes` are all that the proxy changes, in the form of [`Transcript::changes_to`].
    pub fn differs(mut self, row: &'static str, changes: &[&'static str]) -> Self {
        self.difference = Some(Difference {
            row,
            changes: changes.to_vec(),
            only_over: None,
        });
        self
    }

    pub fn only_over(mut self, hop: Hop) -> Self {
        self.difference.as_mut().unwrap().only_over = Some(hop);
        self
    }

    pub fn judge(&self, hop: Hop, direct: &Transcript, proxied: &Transcript) -> Result<(), String> {
        let name = &self.name;
        if let Some(line) = self.shown.iter().find(|line| !direct.0.contains(line)) {
            return Err(format!(
                "{name}: a direct rule has no {line:?}: {direct:#?}"
            ));
        }
        let allowed = match &self.difference {
            Some(it) if it.only_over.is_none_or(|only| only == hop) => it.changes.as_slice(),
            _ => &[],
        };
        let changes = direct.changes_to(proxied);
        let found: BTreeSet<_> = changes.iter().map(|line| without_digest(line)).collect();
        if changes.len() != allowed.len() || found != allowed.iter().copied().collect() {
            return Err(format!(
                "{name}: the proxy changes {changes:#?}, and should change {allowed:#?}"
            ));
        }
        Ok(())
    }
}

pub fn send(data: impl AsRef<[u8]>) -> Turn {
    Turn::Send(data.as_ref().to_vec())
}

pub fn write(text: &str) -> Act {
    Act::Write(encode(text))
}

/// A status line and a `Date`, before the rest of the head and whatever follows it.
pub fn response(status: &str, rest: &str) -> Act {
    write(&format!("HTTP/1.1 {status}\r\nDate: {DATE}\r\n{rest}"))
}
