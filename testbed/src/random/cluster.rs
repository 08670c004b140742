//! Random clusters, drawn from so few names that hostnames nest, paths overlap and ages tie.

use proptest::{collection::vec, option, prelude::*, sample::select};

/// `a-b/x` sorts before `a/x`, though `a` sorts before `a-b`.
pub const NAMESPACES: &[&str] = &["a", "a-b", "b"];
/// The namespaces with the label `team: red`.
pub const RED: &[&str] = &["a-b", "b"];
/// The tunnel of each class. Two classes share one.
pub const TUNNELS: [&str; 3] = [
    "11111111-1111-4111-8111-111111111111",
    "11111111-1111-4111-8111-111111111111",
    "22222222-2222-4222-8222-222222222222",
];
pub const WEIGHT: u32 = 2;
const AUDIENCES: &[&str] = &["staff", "staff", "admins"];
const HOSTNAMES: &[&str] = &[
    "*.com",
    "*.e.com",
    "*.x.e.com",
    "e.com",
    "x.e.com",
    "y.e.com",
    "y.x.e.com",
];
const PATHS: &[&str] = &["/", "/a", "/a/", "/a/b", "/ab", "/a.b", "/a%20b", "/p.S"];
const EXPRESSIONS: &[&str] = &["/a/[0-9]+", "/a/1|/z", "(?i)/AB"];

/// Each hostname above, a name that only each wildcard covers, and one that none does.
pub const PROBE_HOSTS: &[&str] = &[
    "e.com",
    "x.e.com",
    "y.e.com",
    "y.x.e.com",
    "ne.com",
    "n.e.com",
    "n.n.x.e.com",
    "n.org",
];
/// For each match, a path that it alone takes, and some that it must just miss.
#[rustfmt::skip]
pub const PROBE_PATHS: &[&str] = &[
    "/", "/n", "/n/n", "/n/a", "/z", "/zz", "/a", "/A", "/a/", "/a/n", "/a/1", "/a/22", "/a/1/n", "/a/b", "/a/b/n",
    "/a/bc", "/ab", "/aB", "/ab/n", "/a.b", "/axb", "/a.b/n", "/a%20b", "/a%20b/n", "/p.S", "/p.S/Get", "/p.S/Delete",
    "/p.S/n", "/p.S/Get/n", "/pxS/Get", "/p.Long/Get", "/p.Long/Delete", "/p.Long/n", "/n/Get", "/n/Delete", "/q.1/n",
    "/q.1/Get", "/q.1/Delete", "/q.1/n/Get", "/n/n/n", "/a/n/n", "/ab/n/n", "/a.b/n/n", "/a%20b/n/n", "/a/Get",
];

#[derive(Clone, Debug)]
pub struct Cluster {
    pub gateways: Vec<Gateway>,
    pub routes: Vec<Route>,
    pub grants: Vec<Grant>,
    pub exclusive_hostnames: bool,
}

#[derive(Clone, Debug)]
pub struct Gateway {
    pub namespace: &'static str,
    pub class: usize,
    pub listeners: Vec<Listener>,
}

#[derive(Clone, Debug)]
pub struct Listener {
    pub port: u16,
    pub protocol: &'static str,
    pub hostname: Option<&'static str>,
    pub admits: Admits,
    pub only: Option<Kind>,
}

#[derive(Clone, Copy, Debug)]
pub enum Admits {
    Same,
    All,
    Red,
    NotRed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Http,
    Grpc,
}

#[derive(Clone, Debug)]
pub struct Route {
    pub kind: Kind,
    pub namespace: &'static str,
    pub name: String,
    pub created: u8,
    pub parents: Vec<Parent>,
    pub hostnames: Vec<&'static str>,
    pub rules: Vec<Rule>,
}

/// Gateways and listeners are named by their index, which may name none.
#[derive(Clone, Debug)]
pub struct Parent {
    pub gateway: usize,
    pub listener: Option<usize>,
    pub port: Option<u16>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub matches: Vec<Match>,
    /// The Access audience that it asks for.
    pub guard: Option<&'static str>,
    pub filter: Option<Filter>,
    /// Its weight is [`WEIGHT`].
    pub backend: Backend,
    /// The weight of a second backend, which always resolves.
    pub canary: Option<u32>,
}

/// A rule that redirects is written without its backends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filter {
    Header,
    /// To a hostname that is named after the rule's Service.
    Redirect,
    /// A redirect to the same URL over HTTPS.
    Upgrade,
}

/// What a match needs beside its path, or which of those a request has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    /// `PUT`.
    pub method: bool,
    /// `X-Admin: 1`.
    pub header: bool,
    /// `v=2`.
    pub query: bool,
}

#[derive(Clone, Debug)]
pub struct Match {
    pub path: Path,
    pub needs: Conditions,
}

#[derive(Clone, Copy, Debug)]
pub enum Path {
    Exact(&'static str),
    Prefix(&'static str),
    Expression(&'static str),
    Call {
        service: Option<&'static str>,
        method: Option<&'static str>,
    },
    ServiceExpression(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub enum Backend {
    Local,
    /// The one Service that a namespace's rules share, whatever their guards.
    Common,
    /// In the namespace `backends`, which takes a grant.
    Remote,
    Missing,
    WrongPort,
    Weightless,
    Omitted,
}

#[derive(Clone, Debug)]
pub struct Grant {
    pub kind: Kind,
    pub from: &'static str,
}

impl Route {
    /// Each rule has a Service of its own, so that an origin tells which rule won.
    pub fn service(&self, rule: usize) -> String {
        format!("{}-{}-rule{rule}", self.namespace, self.name)
    }

    pub fn common_service(&self) -> String {
        common_service(self.namespace)
    }

    pub fn canary(&self, rule: usize) -> String {
        format!("{}-canary", self.service(rule))
    }
}

pub fn common_service(namespace: &str) -> String {
    format!("{namespace}-common")
}

impl Conditions {
    pub const ALL: Self = Self {
        method: true,
        header: true,
        query: true,
    };

    pub fn are_met_by(self, request: Self) -> bool {
        (!self.method || request.method)
            && (!self.header || request.header)
            && (!self.query || request.query)
    }
}

/// Each is there with this probability.
pub fn conditions(probability: f64) -> impl Strategy<Value = Conditions> {
    [prop::bool::weighted(probability); 3].prop_map(|[method, header, query]| Conditions {
        method,
        header,
        query,
    })
}

/// With no guard, shared Service or redirect to HTTPS. The naive matcher has its answers without a
/// proxy too.
pub fn cluster() -> impl Strategy<Value = Cluster> {
    guarded_cluster().prop_map(|mut cluster| {
        for rule in cluster.routes.iter_mut().flat_map(|route| &mut route.rules) {
            rule.guard = None;
            if let Backend::Common = rule.backend {
                rule.backend = Backend::Local;
            }
            rule.filter.take_if(|filter| *filter == Filter::Upgrade);
        }
        cluster
    })
}

pub fn guarded_cluster() -> impl Strategy<Value = Cluster> {
    let gateway = (
        select(NAMESPACES),
        select(&[0, 0, 1, 2][..]),
        vec(listener(), 1..5),
    )
        .prop_map(|(namespace, class, listeners)| Gateway {
            namespace,
            class,
            listeners,
        });
    let grant = (kind(), select(NAMESPACES)).prop_map(|(kind, from)| Grant { kind, from });
    let routes = vec(kind().prop_flat_map(route), 1..12);
    (
        vec(gateway, 1..4),
        routes,
        vec(grant, 0..4),
        prop::bool::weighted(0.2),
    )
        .prop_map(|(gateways, mut routes, grants, exclusive_hostnames)| {
            routes
                .iter_mut()
                .enumerate()
                .for_each(|(index, route)| route.name += &index.to_string());
            Cluster {
                gateways,
                routes,
                grants,
                exclusive_hostnames,
            }
        })
}

fn kind() -> impl Strategy<Value = Kind> {
    prop_oneof![3 => Just(Kind::Http), 1 => Just(Kind::Grpc)]
}

fn listener() -> impl Strategy<Value = Listener> {
    let socket = prop_oneof![
        12 => Just((80, "HTTP")), 5 => Just((443, "HTTPS")), 1 => Just((443, "HTTP")), 1 => Just((80, "TCP")),
    ];
    let admits = prop_oneof![4 => Just(Admits::All), 3 => select(&[Admits::Same, Admits::Red, Admits::NotRed][..])];
    (
        socket,
        option::weighted(0.7, select(HOSTNAMES)),
        admits,
        option::weighted(0.15, kind()),
    )
        .prop_map(|((port, protocol), hostname, admits, only)| Listener {
            port,
            protocol,
            hostname,
            admits,
            only,
        })
}

fn route(kind: Kind) -> impl Strategy<Value = Route> {
    let port = option::weighted(0.15, select(&[80, 443][..]));
    let parent = (
        select(&[0, 0, 0, 1, 1, 2][..]),
        option::weighted(0.4, 0..3usize),
        port,
    )
        .prop_map(|(gateway, listener, port)| Parent {
            gateway,
            listener,
            port,
        });
    (
        select(NAMESPACES),
        "[xy]",
        0..3u8,
        vec(parent, 1..3),
        vec(select(HOSTNAMES), 0..3),
        vec(rule(kind), 1..4),
    )
        .prop_map(
            move |(namespace, name, created, parents, hostnames, rules)| Route {
                kind,
                namespace,
                name,
                created,
                parents,
                hostnames,
                rules,
            },
        )
}

fn rule(kind: Kind) -> impl Strategy<Value = Rule> {
    use Backend::*;
    let path = match kind {
        Kind::Http => prop_oneof![
            2 => select(PATHS).prop_map(Path::Exact),
            4 => select(PATHS).prop_map(Path::Prefix),
            1 => select(EXPRESSIONS).prop_map(Path::Expression),
        ]
        .boxed(),
        Kind::Grpc => prop_oneof![
            6 => (option::of(select(&["p.S", ".p.S", "p.Long"][..])), option::of(select(&["Get", "Delete"][..])))
                .prop_map(|(service, method)| Path::Call { service, method }),
            1 => Just(Path::ServiceExpression(r"q\..+")),
        ]
        .boxed(),
    };
    let one = (path, conditions(0.1)).prop_map(move |(path, mut needs)| {
        if kind == Kind::Grpc {
            (needs.method, needs.query) = (false, false);
        }
        Match { path, needs }
    });
    let matches = prop_oneof![1 => Just(Vec::new()), 7 => vec(one, 1..3)];
    let backend = prop_oneof![6 => Just(Local), 6 => Just(Common), 3 => Just(Remote), 2 => select(&[Missing, WrongPort, Weightless, Omitted][..])];
    let filters = match kind {
        Kind::Http => &[
            Filter::Header,
            Filter::Header,
            Filter::Redirect,
            Filter::Redirect,
            Filter::Upgrade,
        ][..],
        Kind::Grpc => &[Filter::Header][..],
    };
    (
        matches,
        option::weighted(0.2, select(AUDIENCES)),
        option::weighted(0.15, select(filters)),
        backend,
        option::weighted(0.12, WEIGHT - 1..=WEIGHT + 1),
    )
        .prop_map(|(matches, guard, filter, backend, canary)| Rule {
            matches,
            guard,
            filter,
            backend,
            canary,
        })
}
