//! From a filter as written to a typed one. Filters that refer to a backend get its origin from `rule`.

use crate::{
    api::{filter as written, finding::Problem},
    routing::{
        Breadth, FieldName, FieldValue, Hostname, Origin, Scheme,
        filter::{Cors, ExternalAuth, HeaderChanges, Mirror, PathChange, Redirect, Rewrite},
    },
};

pub fn header_changes(changes: &written::HeaderChanges) -> Result<HeaderChanges, Problem> {
    Ok(HeaderChanges {
        set: headers(&changes.set)?,
        add: headers(&changes.add)?,
        remove: each(&changes.remove, FieldName::parse)?,
    })
}

pub fn redirect(redirect: &written::Redirect) -> Result<Redirect, Problem> {
    let status = redirect.status_code.unwrap_or(302);
    if !matches!(status, 301..=303 | 307 | 308) {
        let problem = Problem::unsupported(format!("{status} is not a redirect's status"));
        return Err(problem.cure("use 301, 302, 303, 307 or 308"));
    }
    let scheme = match redirect.scheme.as_deref() {
        None => None,
        Some("http") => Some(Scheme::Http),
        Some("https") => Some(Scheme::Https),
        Some(other) => {
            return Err(Problem::unsupported(format!("scheme {other:?} is unknown"))
                .cure("use http or https"));
        }
    };
    Ok(Redirect {
        status,
        scheme,
        hostname: exact_hostname(redirect.hostname.as_deref())?,
        port: redirect.port.map(port).transpose()?,
        path: redirect.path.as_ref().map(path_change).transpose()?,
    })
}

pub fn rewrite(rewrite: &written::Rewrite) -> Result<Rewrite, Problem> {
    Ok(Rewrite {
        hostname: exact_hostname(rewrite.hostname.as_deref())?,
        path: rewrite.path.as_ref().map(path_change).transpose()?,
    })
}

pub fn mirror(mirror: &written::Mirror, origin: Option<Origin>) -> Mirror {
    let (numerator, denominator) = match &mirror.fraction {
        Some(fraction) => (fraction.numerator, fraction.denominator.unwrap_or(100)),
        None => (mirror.percent.unwrap_or(100), 100),
    };
    Mirror {
        origin,
        numerator,
        denominator: denominator.max(1),
    }
}

pub fn cors(cors: &written::Cors) -> Result<Cors, Problem> {
    Ok(Cors {
        is_verbatim: false,
        origins: cors.allow_origins.clone(),
        methods: each(&cors.allow_methods, FieldValue::parse)?,
        headers: each(&cors.allow_headers, FieldValue::parse)?,
        exposed_headers: each(&cors.expose_headers, FieldValue::parse)?,
        credentials: cors.allow_credentials,
        max_age: cors.max_age.unwrap_or(5),
    })
}

pub fn external_auth(
    auth: &written::ExternalAuth,
    origin: Option<Origin>,
) -> Result<ExternalAuth, Problem> {
    if auth.protocol != "HTTP" {
        let cause = format!(
            "ExternalAuth over protocol {:?} is not served",
            auth.protocol
        );
        return Err(Problem::unsupported(cause).cure("use HTTP"));
    }
    Ok(ExternalAuth {
        origin,
        path_prefix: auth.http.path.clone(),
        request_headers: each(&auth.http.allowed_headers, FieldName::parse)?,
        response_headers: each(&auth.http.allowed_response_headers, FieldName::parse)?,
        body_limit: auth.forward_body.max_size,
    })
}

fn headers(headers: &[written::Header]) -> Result<Vec<(FieldName, FieldValue)>, Problem> {
    let mut parsed = Vec::with_capacity(headers.len());
    for header in headers {
        let name = FieldName::parse(&header.name).map_err(Problem::unsupported)?;
        let value = FieldValue::parse(&header.value).map_err(Problem::unsupported)?;
        parsed.push((name, value));
    }
    Ok(parsed)
}

fn each<T>(texts: &[String], parse: fn(&str) -> Result<T, String>) -> Result<Vec<T>, Problem> {
    let parsed: Result<_, _> = texts.iter().map(|text| parse(text)).collect();
    parsed.map_err(Problem::unsupported)
}

fn exact_hostname(text: Option<&str>) -> Result<Option<Hostname>, Problem> {
    let Some(text) = text else { return Ok(None) };
    let hostname = Hostname::parse(text).map_err(Problem::unsupported)?;
    if hostname.breadth() != Breadth::Exact {
        return Err(
            Problem::unsupported(format!("hostname {text:?} is a wildcard")).cure("name one host"),
        );
    }
    Ok(Some(hostname))
}

fn port(number: i32) -> Result<u16, Problem> {
    let port = u16::try_from(number).ok().filter(|port| *port > 0);
    port.ok_or_else(|| Problem::unsupported(format!("port {number} is not from 1 to 65535")))
}

fn path_change(path: &written::PathModifier) -> Result<PathChange, Problem> {
    match (
        path.r#type.as_str(),
        &path.replace_full_path,
        &path.replace_prefix_match,
    ) {
        ("ReplaceFullPath", Some(full), _) => Ok(PathChange::Full(full.clone())),
        ("ReplacePrefixMatch", _, Some(prefix)) => Ok(PathChange::Prefix(prefix.clone())),
        (other, ..) => Err(Problem::unsupported(format!(
            "path modifier {other:?} is unknown or incomplete"
        ))),
    }
}
