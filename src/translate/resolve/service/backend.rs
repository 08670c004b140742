//! From a backendRef to the address that it stands for.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::{
    api::{
        Key, Kind, Name, Reference,
        backend::{ServicePort, ServiceSpec},
        finding::{Problem, Reason},
    },
    routing::{Hostname, Port, Scheme},
    translate::{resolve::context::Context, settings::ClassSettings},
};

pub struct Address<'a> {
    pub host: String,
    pub port: Port,
    pub port_name: &'a str,
    /// An error where the port says that it does not speak HTTP.
    pub protocol: Result<Protocol, Problem>,
    pub is_headless: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Protocol {
    pub scheme: Scheme,
    pub needs_http2: bool,
}

/// Checks that a route may name this backend at all.
pub fn permit(
    cx: &Context<'_>,
    route: &Key,
    name: &Name,
    reference: &Reference,
) -> Result<(), Problem> {
    if !reference.is(Kind::Service) {
        let cause = format!("backend {name} is a {}", reference.describe_kind());
        return Err(Problem::new(Reason::InvalidKind, cause).cure("only a Service can be one"));
    }
    cx.permit(
        (route.kind, route.name.namespace()),
        (Kind::Service.name(), name),
    )
}

/// For a backend that is [permitted](permit). An Ingress may give the port's name, as the `sectionName`.
pub fn locate<'a>(
    cx: &Context<'a>,
    class: &ClassSettings,
    name: &Name,
    reference: &Reference,
) -> Result<Address<'a>, Problem> {
    let service = cx
        .service(name)
        .ok_or_else(|| not_found(name, "does not exist").cure("create the Service"))?;
    if let Some(why) = &service.unreadable {
        return Err(not_found(name, &format!("cannot be read: {why}")));
    }
    let spec = &service.spec;
    let number = port_number(name, spec, reference)?;
    let listed = spec.ports.iter().filter(|port| port.port == number);
    let port = listed.max_by_key(|port| port.is_tcp());
    // An ExternalName Service need not list its ports.
    if port.is_none() && spec.external_name().is_none() {
        return Err(no_such_port(name, spec, &number.to_string()));
    }
    let host = host(cx, class, name, spec)?;
    let is_name = host.split('.').all(Hostname::is_label);
    let Some(dialled) = dialled_port(spec, number, port).filter(|_| is_name) else {
        let why = format!("has no usable address: {host:?}, port {number}");
        return Err(not_found(name, &why));
    };

    let speaks = |what: &str| {
        let cause = format!("backend {name} speaks {what} on port {number}");
        Problem::new(Reason::UnsupportedProtocol, cause)
    };
    if port.is_some_and(|port| !port.is_tcp()) {
        return Err(speaks("no TCP").cure("a tunnel carries nothing else"));
    }
    let cure = "it must speak HTTP, or have an OriginSettings with scheme tcp";
    Ok(Address {
        host,
        port: dialled,
        port_name: port.map_or("", |port| &port.name),
        protocol: protocol(number, port).map_err(|what| speaks(&what).cure(cure)),
        is_headless: spec.is_headless(),
    })
}

fn port_number(name: &Name, spec: &ServiceSpec, reference: &Reference) -> Result<i32, Problem> {
    match (reference.port, &reference.section_name) {
        (Some(number), _) => Ok(number),
        (None, Some(wanted)) => match spec.ports.iter().find(|port| port.name == *wanted) {
            Some(port) => Ok(port.port),
            None => Err(no_such_port(name, spec, &format!("named {wanted:?}"))),
        },
        (None, None) => Err(not_found(name, "is named without a port").cure("add one")),
    }
}

fn host(
    cx: &Context<'_>,
    class: &ClassSettings,
    name: &Name,
    spec: &ServiceSpec,
) -> Result<String, Problem> {
    match spec.external_name() {
        Some(external) if class.spec.allow_external_name => {
            Ok(external.trim_end_matches('.').to_owned())
        }
        Some(_) => {
            let cause = format!("backend {name} is an ExternalName Service");
            Err(Problem::new(Reason::RefNotPermitted, cause)
                .cure("the class needs allowExternalName"))
        }
        None => Ok(cluster_name(cx, name)),
    }
}

pub fn cluster_name(cx: &Context<'_>, service: &Name) -> String {
    let domain = &cx.options.cluster_domain;
    [service.local(), service.namespace(), "svc", domain].join(".")
}

/// A headless Service's name resolves to its pods, so nothing maps the port.
fn dialled_port(spec: &ServiceSpec, number: i32, port: Option<&ServicePort>) -> Option<Port> {
    let Some(port) = port.filter(|_| spec.is_headless() && spec.external_name().is_none()) else {
        return numbered(number);
    };
    match &port.target_port {
        None | Some(IntOrString::Int(0)) => numbered(number),
        Some(IntOrString::Int(target)) => numbered(*target),
        // SRV records go by the name of the Service's port, and give each pod's number.
        Some(IntOrString::String(_)) => Some(Port::Named(port.name.clone())),
    }
}

fn no_such_port(name: &Name, spec: &ServiceSpec, port: &str) -> Problem {
    let has = spec.describe_ports();
    not_found(name, &format!("has no port {port} (it has {has})"))
}

fn not_found(name: &Name, why: &str) -> Problem {
    Problem::new(Reason::BackendNotFound, format!("backend {name} {why}"))
}

fn numbered(number: i32) -> Option<Port> {
    u16::try_from(number)
        .ok()
        .filter(|number| *number > 0)
        .map(Port::Number)
}

/// `Err` is what the port speaks in place of HTTP.
fn protocol(number: i32, port: Option<&ServicePort>) -> Result<Protocol, String> {
    let by_number = if number == 443 {
        Scheme::Https
    } else {
        Scheme::Http
    };
    let named = port
        .and_then(|port| port.app_protocol.as_deref())
        .map(str::to_ascii_lowercase);
    // Kubernetes' own names, IANA's service names, and those that meshes have made common.
    let (scheme, needs_http2) = match named.as_deref() {
        Some("http" | "http-alt" | "www" | "www-http") => (Scheme::Http, false),
        Some("ws" | "kubernetes.io/ws") => (Scheme::Http, false),
        Some("h2c" | "kubernetes.io/h2c") => (Scheme::Http, true),
        Some("https" | "wss" | "kubernetes.io/wss") => (Scheme::Https, false),
        // These say nothing about TLS.
        None | Some("tcp" | "grpc-web") => (by_number, false),
        Some("http2" | "grpc") => (by_number, true),
        Some(other) => return Err(format!("appProtocol {other:?}")),
    };
    Ok(Protocol {
        scheme,
        needs_http2,
    })
}
