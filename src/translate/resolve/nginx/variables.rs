//! Text with nginx's variables, and its regular expressions.

use std::collections::BTreeMap;

use crate::{
    api::Name,
    routing::{
        Expression, FieldName,
        template::{Piece, Template, Variable},
    },
};

/// Variables can be made of each other, and so double with each line.
const LARGEST: usize = 16 * 1024;
/// Running an expression takes memory for each of its groups.
const MOST_GROUPS: usize = 32;

/// The variables that an object has defined.
#[derive(Clone, Default)]
pub struct Scope(BTreeMap<String, Template>);

impl Scope {
    pub fn of_ingress(name: &Name) -> Self {
        let constant = |name: &str, value| (name.to_owned(), Template::text(value));
        Self(BTreeMap::from([
            constant("namespace", name.namespace()),
            constant("ingress_name", name.local()),
            // As in nginx, where no cache is used.
            constant("upstream_cache_status", ""),
        ]))
    }

    /// `name` has its `$`.
    pub fn define(&mut self, name: &str, value: Template) -> Result<(), String> {
        let name = name
            .strip_prefix('$')
            .ok_or_else(|| format!("{name:?} is not a variable"))?;
        self.0.insert(name.to_ascii_lowercase(), value);
        Ok(())
    }

    pub fn template(&self, text: &str) -> Result<Template, String> {
        let mut parts = text.split('$');
        let mut template = Template::default();
        let start = parts.next().unwrap_or_default();
        template.push(Piece::Text(start.into()));
        let mut size = start.len();
        for part in parts {
            let (name, rest) = split_name(part)
                .ok_or_else(|| format!("{text:?} has a $ that starts no variable"))?;
            let value = self
                .value(&name.to_ascii_lowercase(), name)
                .ok_or_else(|| format!("the variable ${name} is not known here"))?;
            size += value.to_string().len() + rest.len();
            for piece in value.0 {
                template.push(piece);
            }
            template.push(Piece::Text(rest.into()));
            if size > LARGEST {
                return Err(format!("{text:.40} grows past {LARGEST} bytes"));
            }
        }
        Ok(template)
    }

    fn value(&self, name: &str, written: &str) -> Option<Template> {
        match (self.0.get(name), name.parse()) {
            (Some(value), _) => Some(value.clone()),
            (None, Ok(number)) => Some(Template(vec![Piece::Group(number)])),
            (None, Err(_)) => built_in(name, written).map(Template::from),
        }
    }
}

/// What follows a `$`: the name, and the text after it.
fn split_name(part: &str) -> Option<(&str, &str)> {
    let split = match part.strip_prefix('{') {
        Some(braced) => braced.split_once('}')?,
        None if part.starts_with(|sign: char| sign.is_ascii_digit()) => part.split_at(1),
        None => part.split_at(
            part.find(|sign: char| !sign.is_ascii_alphanumeric() && sign != '_')
                .unwrap_or(part.len()),
        ),
    };
    (!split.0.is_empty()).then_some(split)
}

fn built_in(name: &str, written: &str) -> Option<Variable> {
    let header = |name: &str| FieldName::parse(&name.replace('_', "-")).ok();
    Some(match name {
        "scheme" | "pass_access_scheme" => Variable::Scheme,
        "host" | "server_name" => Variable::Host,
        "http_host" | "best_http_host" => Variable::Authority,
        "server_port" | "pass_port" | "pass_server_port" => Variable::Port,
        "request_uri" => Variable::Target,
        "escaped_request_uri" => Variable::EscapedTarget,
        "uri" | "document_uri" => Variable::Path,
        "args" | "query_string" => Variable::Query,
        "is_args" => Variable::QueryMark,
        "request_method" => Variable::Method,
        "remote_addr"
        | "binary_remote_addr"
        | "the_real_ip"
        | "proxy_add_x_forwarded_for"
        | "full_x_forwarded_for" => Variable::Address,
        "req_id" | "request_id" => Variable::RequestId,
        _ if let Some(name) = name.strip_prefix("http_") => Variable::Header(header(name)?),
        _ if let Some(name) = name.strip_prefix("arg_") => Variable::Parameter(name.into()),
        _ => Variable::Cookie(written.strip_prefix("cookie_")?.into()),
    })
}

/// The value of `auth_request_set`, which is all that may name a header of the login's answer.
pub fn verdict_header(text: &str) -> Result<Template, String> {
    let name = text
        .strip_prefix("$upstream_http_")
        .filter(|name| split_name(name) == Some((name, "")));
    let name = name.ok_or_else(|| format!("{text:?} is not a header of the login's answer"))?;
    Ok(Variable::Verdict(FieldName::parse(&name.replace('_', "-"))?).into())
}

#[derive(Clone, Copy)]
pub enum Case {
    Kept,
    Ignored,
}

/// One that may match anywhere in a text.
pub fn search(pattern: &str, case: Case) -> Result<Expression, String> {
    let is_anchored = pattern.starts_with('^') && !pattern.contains('|');
    around(pattern, case, if is_anchored { "" } else { ".*?" })
}

/// One that must match at the start of a text.
pub fn start(pattern: &str, case: Case) -> Result<Expression, String> {
    around(pattern, case, "")
}

fn around(pattern: &str, case: Case, before: &str) -> Result<Expression, String> {
    let flags = match case {
        Case::Kept => "s",
        Case::Ignored => "is",
    };
    // By itself first, or a stray bracket could close ours.
    let whole = match Expression::parse(pattern) {
        Ok(_) if pattern.matches('(').count() > MOST_GROUPS => {
            Err(format!("it has over {MOST_GROUPS} groups"))
        }
        Ok(_) => Expression::parse(&format!("(?{flags}){before}(?:{pattern}).*")),
        Err(why) => Err(why),
    };
    whole.map_err(|why| format!("expression {pattern:?} cannot be used: {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_ends_where_nginx_ends_it() {
        let scope = Scope::of_ingress(&Name::new("shop", "web"));
        for (text, expected) in [
            ("https://$host$request_uri", Some("https://{host}{target}")),
            ("/$12/${1}x", Some("/{1}2/{1}x")),
            ("${namespace}_$http_X_Team.", Some("shop_{header x-team}.")),
            ("$cookie_Session", Some("{cookie Session}")),
            ("$hosts", None),
            ("$upstream_http_x", None),
            ("a$", None),
            ("${host", None),
        ] {
            assert_eq!(
                scope
                    .template(text)
                    .ok()
                    .map(|it| it.to_string())
                    .as_deref(),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn variables_cannot_double_for_ever() {
        let mut scope = Scope::default();
        scope.define("$a", Template::text("x")).unwrap();
        let mut doublings = (0..64).map(|_| scope.define("$a", scope.template("$a$a")?));
        assert!(doublings.any(|it| it.is_err()));
    }
}
