//! The answers and paths that are made from a template.

use http::{
    HeaderValue, Response, StatusCode, Uri,
    header::{CONTENT_TYPE, LOCATION},
};

use crate::{
    proxy::{
        answer,
        body::{self, Body},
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
    let groups = Some(&groups);
    let (values, status) = (Values { groups, ..values }, answer::status(answer.status));
    Some(match &answer.content {
        Content::Location(url) => redirect(status, absolute(url, values)),
        Content::LocationWithQuery(url) => {
            let url = absolute(url, values);
            let joint = if url.contains('?') { '&' } else { '?' };
            match values.visit.target.query().filter(|it| !it.is_empty()) {
                Some(query) => redirect(status, format!("{url}{joint}{query}")),
                None => redirect(status, url),
            }
        }
        Content::Text(text) => {
            let mut response = answer::empty(status).map(|_| body::full(values.text(text)));
            response.headers_mut().insert(
                CONTENT_TYPE,
                HeaderValue::from_static("text/plain; charset=utf-8"),
            );
            response
        }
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

fn redirect(status: StatusCode, url: String) -> Response<Body> {
    let Ok(location) = HeaderValue::try_from(url) else {
        return answer::refusal(StatusCode::BAD_REQUEST);
    };
    let mut response = answer::empty(status);
    response.headers_mut().insert(LOCATION, location);
    response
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
