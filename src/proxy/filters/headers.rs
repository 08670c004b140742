//! RequestHeaderModifier and ResponseHeaderModifier.

use http::{
    HeaderMap,
    header::{COOKIE, HOST},
};

use crate::{
    proxy::{hops::is_framing, original_url::join_cookies},
    routing::filter::HeaderChanges,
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
