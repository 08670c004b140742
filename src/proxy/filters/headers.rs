//! Changes to the headers of a request or a response.

use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{COOKIE, HOST},
};

use crate::{
    proxy::{hops::is_framing, original_url::join_cookies, values::Values},
    routing::filter::{Edit, HeaderChanges},
};

/// The headers that frame a message stay as they are, and a request keeps exactly one `Host`.
pub fn change(changes: &HeaderChanges, headers: &mut HeaderMap) {
    for (name, value) in &changes.set {
        if !is_framing(name) {
            headers.insert(&**name, (**value).clone());
        }
    }
    for (name, value) in &changes.add {
        if **name == HOST {
            headers.insert(HOST, (**value).clone());
        } else if !is_framing(name) {
            headers.append(&**name, (**value).clone());
        }
        if **name == COOKIE {
            join_cookies(headers);
        }
    }
    for name in &changes.remove {
        if !is_framing(name) && **name != HOST {
            headers.remove(&**name);
        }
    }
}

/// An edit whose template is filled.
pub struct Filled {
    replaces: bool,
    value: Option<HeaderValue>,
}

/// A value that no header can have, as with a line break from a path, is no value.
pub fn fill(edit: &Edit, values: Values<'_>) -> Filled {
    let (replaces, template) = match edit {
        Edit::Set(template) => (true, Some(template)),
        Edit::Add(template) | Edit::AddOnSuccess(template) => (false, Some(template)),
        Edit::Remove => (true, None),
    };
    let value = template.and_then(|template| HeaderValue::try_from(values.text(template)).ok());
    Filled {
        replaces,
        value: value.filter(|value| !value.is_empty()),
    }
}

pub fn edit(name: &HeaderName, filled: Filled, headers: &mut HeaderMap) {
    if is_framing(name) || (name == HOST && filled.value.is_none()) {
        return;
    }
    if filled.replaces {
        headers.remove(name);
    }
    if let Some(value) = filled.value {
        headers.append(name, value);
    }
}

/// The visitor cannot supply the header in another spelling either.
pub fn edit_request(name: &HeaderName, filled: Filled, headers: &mut HeaderMap) {
    remove_where(headers, |sent| sent != name && look_alike(name, sent));
    edit(name, filled, headers);
}

pub fn remove_where(headers: &mut HeaderMap, is_unwanted: impl Fn(&HeaderName) -> bool) {
    let unwanted = headers.keys().filter(|name| is_unwanted(name));
    for name in unwanted.cloned().collect::<Vec<_>>() {
        headers.remove(name);
    }
}

/// CGI, PHP and WSGI make a variable of each name, with `_` for its punctuation (RFC 9110, section 17.10).
pub fn look_alike(one: &HeaderName, other: &HeaderName) -> bool {
    let fold = |byte: u8| {
        if byte.is_ascii_alphanumeric() {
            byte
        } else {
            b'_'
        }
    };
    let (one, other) = (one.as_str(), other.as_str());
    one.len() == other.len() && one.bytes().map(fold).eq(other.bytes().map(fold))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::routing::{FieldName, FieldValue};

    type Lines<'a> = &'a [(&'a str, &'a str)];

    fn changed(before: Lines, set: Lines, add: Lines, remove: &[&str]) -> Vec<String> {
        let name = |name: &&str| FieldName::parse(name).unwrap();
        let fields = |lines: Lines| -> Vec<_> {
            let field = |line: &(&str, &str)| (name(&line.0), FieldValue::parse(line.1).unwrap());
            lines.iter().map(field).collect()
        };
        let changes = HeaderChanges {
            set: fields(set),
            add: fields(add),
            remove: remove.iter().map(name).collect(),
        };
        let mut headers = HeaderMap::new();
        for (name, value) in fields(before) {
            headers.append(&*name, (*value).clone());
        }
        change(&changes, &mut headers);
        let lines = headers.iter();
        lines
            .map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()))
            .collect()
    }

    #[test]
    fn set_replaces_every_line_add_makes_one_and_remove_takes_all() {
        let before = [("x", "1"), ("x", "2")];
        assert_eq!(changed(&before, &[("X", "$3")], &[], &[]), ["x: $3"]);
        assert_eq!(
            changed(&before, &[], &[("X", "3")], &[]),
            ["x: 1", "x: 2", "x: 3"]
        );
        assert!(changed(&before, &[], &[], &["X"]).is_empty());
    }

    #[test]
    fn an_added_cookie_joins_the_others() {
        let after = changed(&[("cookie", "a=1")], &[], &[("Cookie", "b=2")], &[]);
        assert_eq!(after, ["cookie: a=1; b=2"]);
    }

    #[test]
    fn framing_cannot_be_changed_and_one_host_remains() {
        let after = changed(
            &[("host", "a.com"), ("content-length", "5")],
            &[("content-length", "0"), ("upgrade", "h2c")],
            &[("transfer-encoding", "chunked"), ("host", "b.com")],
            &["content-length", "host"],
        );
        assert_eq!(after, ["host: b.com", "content-length: 5"]);
    }
}
