//! The annotations by which the proxy answers in a backend's place: redirects and CORS.

use super::{Annotated, reader::Reader, rewrite, variables::Scope};
use crate::{
    routing::{
        FieldValue, Hostname,
        filter::{Answer, Content, Cors, Filter},
        template::Test,
    },
    translate::resolve::{ask::Ask, route::binding::PlainHttp},
};

const CORS_METHODS: &str = "GET, PUT, POST, DELETE, PATCH, OPTIONS";
const CORS_HEADERS: &str = "DNT,Keep-Alive,User-Agent,X-Requested-With,If-Modified-Since,Cache-Control,Content-Type,Range,Authorization";
const CORS_MAX_AGE: u32 = 1_728_000;

pub fn read(reader: &mut Reader<'_>, scope: &Scope, annotated: &mut Annotated) {
    annotated.plain_http = match (
        reader.switch("force-ssl-redirect"),
        reader.switch("ssl-redirect"),
    ) {
        (Some(true), _) => Some(PlainHttp::Redirected),
        (_, Some(false)) => Some(PlainHttp::Served),
        _ => None,
    };
    let temporal = redirect(reader, scope, "temporal-redirect", 302);
    let permanent = redirect(reader, scope, "permanent-redirect", 301);
    let filters = cors(reader).into_iter().chain(temporal.or(permanent));
    annotated.asks.extend(filters.map(Ask::Filter));
    annotated.rewrite = rewrite::read(reader, scope);
    annotated.app_root = reader
        .get("app-root", |path| app_root(path, scope))
        .flatten();
    annotated.has_www_twin = reader.switch("from-to-www-redirect") == Some(true);
    let alias = |text: &str| Hostname::parse(text).map(|it| it.to_string());
    annotated.aliases = reader.list("server-alias", alias).unwrap_or_default();
}

fn redirect(reader: &mut Reader<'_>, scope: &Scope, name: &str, usual: u16) -> Option<Filter> {
    let url = reader.get(name, |url| scope.template(url))?;
    let code = reader.number(&format!("{name}-code"));
    let answer = Answer {
        when: Vec::new(),
        status: code.filter(|it| (300..=308).contains(it)).unwrap_or(usual),
        content: Content::Location(url),
    };
    Some(answer.into())
}

fn app_root(path: &str, scope: &Scope) -> Result<Option<Filter>, String> {
    if !path.starts_with('/') {
        return Err(format!("{path:?} does not start with /"));
    }
    let answer = Answer {
        when: vec![Test::for_root()],
        status: 302,
        content: Content::Location(scope.template(path)?),
    };
    Ok((path != "/").then(|| answer.into()))
}

fn cors(reader: &mut Reader<'_>) -> Option<Filter> {
    reader.switch("enable-cors").filter(|is_on| *is_on)?;
    let faults = reader.faults.len();
    let mut line = |name, usual: &str| {
        let given = reader.get(name, FieldValue::parse);
        Vec::from_iter(given.or(FieldValue::parse(usual).ok().filter(|it| !it.is_empty())))
    };
    let cors = Cors {
        methods: line("cors-allow-methods", CORS_METHODS),
        headers: line("cors-allow-headers", CORS_HEADERS),
        exposed_headers: line("cors-expose-headers", ""),
        origins: reader
            .list("cors-allow-origin", |it| Ok(it.to_owned()))
            .unwrap_or(vec!["*".to_owned()]),
        credentials: reader.switch("cors-allow-credentials").unwrap_or(true),
        max_age: reader.number("cors-max-age").unwrap_or(CORS_MAX_AGE),
        is_verbatim: true,
    };
    // A default in the place of a bad value could allow more.
    (reader.faults.len() == faults).then(|| Filter::Cors(Box::new(cors)))
}
