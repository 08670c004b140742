//! The directives that change headers.

use super::{fixed, unknown};
use crate::{
    routing::{
        FieldName,
        filter::{Edit, Filter},
        template::Template,
    },
    translate::resolve::nginx::variables::Scope,
};

/// `None` if the directive is not about headers.
pub fn edits(words: &[&str], scope: &Scope) -> Option<Result<Vec<Filter>, String>> {
    type Side = fn(FieldName, Edit) -> Filter;
    let one = |side: Side, name: &str, edit: fn(Template) -> Edit, value: &str| {
        if name.starts_with('-') || name.contains('*') {
            return Err(unknown(words));
        }
        let edit = if value.is_empty() {
            Edit::Remove
        } else {
            // A long policy is often written over several lines.
            let lines = Vec::from_iter(value.split(['\r', '\n']).map(str::trim));
            edit(fixed(scope.template(lines.join(" ").trim())?)?)
        };
        Ok(side(FieldName::parse(name.trim())?, edit))
    };
    let lines = |side: Side, lines: &[&str], keeps_value: bool| {
        let edit = |line: &&str| {
            let (name, value) = line.split_once(':').unwrap_or((line, ""));
            let value = if keeps_value { value.trim() } else { "" };
            one(side, name, Edit::Set, value)
        };
        lines.iter().map(edit).collect()
    };
    let (request, response): (Side, Side) = (Filter::RequestEdit, Filter::ResponseEdit);
    Some(match *words {
        // The proxy passes a WebSocket's own on by itself.
        ["proxy_set_header", name, _]
            if ["connection", "upgrade"].contains(&&*name.to_ascii_lowercase()) =>
        {
            Ok(Vec::new())
        }
        ["add_header", _, ""] | ["add_header", _, "", "always"] => Ok(Vec::new()),
        ["proxy_set_header" | "grpc_set_header", name, value] => {
            one(request, name, Edit::Set, value).map(|it| vec![it])
        }
        ["add_header", name, value] => {
            one(response, name, Edit::AddOnSuccess, value).map(|it| vec![it])
        }
        ["add_header", name, value, "always"] => {
            one(response, name, Edit::Add, value).map(|it| vec![it])
        }
        ["more_set_headers", ref all @ ..] => lines(response, all, true),
        ["more_clear_headers" | "proxy_hide_header", ref all @ ..] => lines(response, all, false),
        ["more_set_input_headers", ref all @ ..] => lines(request, all, true),
        ["more_clear_input_headers", ref all @ ..] => lines(request, all, false),
        _ => return None,
    })
}
