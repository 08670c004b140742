//! The answers and paths that are made from a template.

use http::{Response, StatusCode, Uri};

use crate::{
    proxy::{
        answer,
        body::Body,
        original_url::with_path,
        values::{Groups, Values, plain_path},
    },
    routing::{
        climbs,
        filter::{Answer, Content, Replace},
        template::Template,
    },
};

/// `None` unless its tests hold.
pub fn answer(answer: &Answer, values: Values<'_>) -> Option<Response<Body>> {
    let groups = values.test(&answer.when)?;
    let values = Values {
        groups: Some(&groups),
        ..values
    };
    let status = answer::status(answer.status);
    Some(match &answer.content {
        Content::Location(url) => answer::redirect(status, absolute(url, values)),
        Content::LocationWithQuery(url) => {
            let mut url = absolute(url, values);
            if let Some(query) = values.visit.target.query().filter(|it| !it.is_empty()) {
                url.push(if url.contains('?') { '&' } else { '?' });
                url.push_str(query);
            }
            answer::redirect(status, url)
        }
        Content::Text(text) => answer::text(status, values.text(text)),
        Content::Reason => answer::refusal(status),
    })
}

/// A path that a visitor has made start with `//` would otherwise name another site.
fn absolute(template: &Template, values: Values<'_>) -> String {
    let (url, visit) = (values.url(template), values.visit);
    match visit.authority.to_str() {
        Ok(authority) if url.starts_with('/') => {
            format!("{}://{authority}{url}", <&str>::from(visit.scheme))
        }
        _ => url,
    }
}

/// The new path, with the visitor's query.
pub fn replace(replace: &Replace, values: Values<'_>) -> Result<Uri, StatusCode> {
    let old = String::from_utf8(plain_path(values.visit)).map_err(|_| StatusCode::BAD_REQUEST)?;
    let taken = replace
        .expression
        .groups(&old)
        .ok_or(StatusCode::NOT_FOUND)?;
    let groups = Some(&Groups {
        taken,
        are_decoded: true,
    });
    let path = Values { groups, ..values }.url(&replace.path);
    if path.is_empty() {
        return Err(StatusCode::INTERNAL_SERVER_ERROR);
    }
    let path = format!("/{}", path.strip_prefix('/').unwrap_or(&path));
    let target = with_path(&values.visit.target, &path).filter(|_| !climbs(&path));
    target.ok_or(StatusCode::BAD_REQUEST)
}
