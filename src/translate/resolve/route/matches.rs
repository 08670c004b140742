//! From a match as written to a typed one. A match that cannot be read whole is dropped, since leaving
//! a condition out would widen it.

use percent_encoding::percent_decode_str;

use crate::{
    api::{
        finding::Problem,
        route::{self, GrpcMethod, Method, ValueMatch},
    },
    routing::{
        CallPart, Conditions, Expression, FieldName, Match, PathMatch, RouteKind, TextMatch,
    },
};

const HTTP_METHODS: [&str; 9] = [
    "GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH",
];

pub fn resolve(kind: RouteKind, index: usize, written: &route::Match) -> Result<Match, Problem> {
    let (path, method) = match (kind, &written.method, &written.path) {
        (RouteKind::Grpc, Some(Method::Grpc(method)), None) => (call(method)?, None),
        (RouteKind::Grpc, None, None) => (PathMatch::call(CallPart::Any, CallPart::Any), None),
        (RouteKind::Grpc, ..) => {
            return Err(Problem::unsupported(
                "a gRPC match takes a method, with a service and a method name",
            ));
        }
        (RouteKind::Http | RouteKind::Ingress, method, path) => (
            http_path(path.as_ref())?,
            method.as_ref().map(http_method).transpose()?,
        ),
    };
    let conditions = Conditions {
        labels: None,
        method,
        headers: headers(&written.headers)?,
        query: query(&written.query_params)?,
    };
    let conditions = (conditions != Conditions::default()).then(|| conditions.into());
    Ok(Match {
        index,
        path,
        conditions,
        place: None,
    })
}

fn http_path(path: Option<&ValueMatch>) -> Result<PathMatch, Problem> {
    let value = path.and_then(|path| path.value.as_deref()).unwrap_or("/");
    match path
        .and_then(|path| path.r#type.as_deref())
        .unwrap_or("PathPrefix")
    {
        "Exact" => Ok(PathMatch::Exact(decode(value)?.into())),
        "PathPrefix" => Ok(PathMatch::prefix(&decode(value)?)),
        "RegularExpression" => Ok(PathMatch::Expression(expression(value)?)),
        other => Err(unknown_type("path", other)),
    }
}

fn decode(path: &str) -> Result<String, Problem> {
    if !path.starts_with('/') || path.contains("//") || path.contains("%2f") || path.contains("%2F")
    {
        return Err(Problem::unsupported(format!(
            "path {path:?} must start with / and hold neither // nor %2F"
        )));
    }
    match percent_decode_str(path).decode_utf8() {
        Ok(decoded) => Ok(decoded.into()),
        Err(_) => Err(Problem::unsupported(format!(
            "path {path:?} does not decode to UTF-8"
        ))),
    }
}

fn http_method(method: &Method) -> Result<Box<str>, Problem> {
    match method {
        Method::Http(name) if HTTP_METHODS.contains(&&**name) => Ok(name.clone()),
        _ => Err(Problem::unsupported("the method is unknown")
            .cure(format!("use {}", HTTP_METHODS.join(", ")))),
    }
}

fn call(method: &GrpcMethod) -> Result<PathMatch, Problem> {
    let part = match method.r#type.as_deref().unwrap_or("Exact") {
        "Exact" => exact_part,
        "RegularExpression" => expression_part,
        other => return Err(unknown_type("method", other)),
    };
    let part = |written: &str| {
        if written.is_empty() {
            Ok(CallPart::Any)
        } else {
            part(written)
        }
    };
    Ok(PathMatch::call(
        part(&method.service)?,
        part(&method.method)?,
    ))
}

fn exact_part(written: &str) -> Result<CallPart, Problem> {
    // A leading dot marks a fully qualified name, and is no part of the request's path.
    let name = written.strip_prefix('.').unwrap_or(written);
    if name.is_empty() || name.contains('/') {
        return Err(Problem::unsupported(format!(
            "{written:?} is not the name of a service or a method"
        )));
    }
    Ok(CallPart::Exact(name.into()))
}

fn expression_part(written: &str) -> Result<CallPart, Problem> {
    expression(written).map(CallPart::Expression)
}

/// Of a name that repeats, only the first entry counts.
fn headers(written: &[ValueMatch]) -> Result<Vec<(FieldName, TextMatch)>, Problem> {
    let mut headers: Vec<(FieldName, TextMatch)> = Vec::new();
    for header in written {
        let name = FieldName::parse(&header.name).map_err(Problem::unsupported)?;
        if !headers.iter().any(|(seen, _)| *seen == name) {
            headers.push((name, text("header", header)?));
        }
    }
    Ok(headers)
}

fn query(written: &[ValueMatch]) -> Result<Vec<(Box<str>, TextMatch)>, Problem> {
    let mut query: Vec<(Box<str>, TextMatch)> = Vec::new();
    for parameter in written {
        if !query.iter().any(|(seen, _)| *seen == parameter.name) {
            query.push((parameter.name.clone(), text("query", parameter)?));
        }
    }
    Ok(query)
}

fn text(what: &str, written: &ValueMatch) -> Result<TextMatch, Problem> {
    let value = written.value.as_deref().unwrap_or_default();
    match written.r#type.as_deref().unwrap_or("Exact") {
        "Exact" => Ok(TextMatch::Exact(value.into())),
        "RegularExpression" => Ok(TextMatch::Expression(expression(value)?)),
        other => Err(unknown_type(what, other)),
    }
}

fn expression(pattern: &str) -> Result<Expression, Problem> {
    Expression::parse(pattern).map_err(|why| {
        Problem::unsupported(format!("expression {pattern:?} cannot be used: {why}"))
    })
}

fn unknown_type(what: &str, r#type: &str) -> Problem {
    Problem::unsupported(format!("{what} match type {type:?} is unknown"))
}
