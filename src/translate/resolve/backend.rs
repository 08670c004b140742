//! From a backendRef to the address that it stands for.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::context::Context;
use crate::{
    api::{Key, Kind, Name, Reference, backend::ServicePort},
    finding::{Problem, Reason},
    routing::{Hostname, Port, Scheme},
    translate::settings::ClassSettings,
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
    let not_found =
        |why: &str| Problem::new(Reason::BackendNotFound, format!("backend {name} {why}"));
    let service = cx
        .service(name)
        .ok_or_else(|| not_found("does not exist").cure("create the Service"))?;
    if let Some(why) = &service.unreadable {
        return Err(not_found(&format!("cannot be read: {why}")));
    }
    let spec = &service.spec;
    let number = match (reference.port, &reference.section_name) {
        (Some(number), _) => number,
        (None, Some(wanted)) => {
            let named = spec.ports.iter().find(|port| port.name == *wanted);
            let missing = || {
                not_found(&format!(
                    "has no port named {wanted:?} (it has {})",
                    spec.describe_ports()
                ))
            };
            named.ok_or_else(missing)?.port
        }
        (None, None) => return Err(not_found("is named without a port").cure("add one")),
    };
    let port = spec
        .ports
        .iter()
        .filter(|port| port.port == number)
        .max_by_key(|port| port.is_tcp());

    let (host, target) = match (spec.external_name(), port) {
        (Some(_), _) if !class.spec.allow_external_name => {
            let cause = format!("backend {name} is an ExternalName Service");
            return Err(Problem::new(Reason::RefNotPermitted, cause)
                .cure("the class needs allowExternalName"));
        }
        // An ExternalName Service need not list its ports.
        (Some(external), _) => (external.trim_end_matches('.').to_owned(), None),
        (None, None) => {
            return Err(not_found(&format!(
                "has no port {number} (it has {})",
                spec.describe_ports()
            )));
        }
        (None, Some(port)) => {
            let host = [
                name.local(),
                name.namespace(),
                "svc",
                &cx.options.cluster_domain,
            ]
            .join(".");
            // A headless Service's name resolves to its pods, so nothing maps the port.
            (
                host,
                port.target_port.as_ref().filter(|_| spec.is_headless()),
            )
        }
    };
    let port_name = port.map_or("", |port| &port.name);
    let dialled = match target {
        None | Some(IntOrString::Int(0)) => numbered(number),
        Some(IntOrString::Int(target)) => numbered(*target),
        // SRV records go by the name of the Service's port, and give each pod's number.
        Some(IntOrString::String(_)) => Some(Port::Named(port_name.into())),
    };
    let Some(dialled) = dialled.filter(|_| host.split('.').all(Hostname::is_label)) else {
        return Err(not_found(&format!(
            "has no usable address: {host:?}, port {number}"
        )));
    };
    if port.is_some_and(|port| !port.is_tcp()) {
        let cause = format!("backend {name} speaks no TCP on port {number}");
        return Err(
            Problem::new(Reason::UnsupportedProtocol, cause).cure("a tunnel carries nothing else")
        );
    }
    let protocol = protocol(number, port).map_err(|what| {
        let cause = format!("backend {name} speaks {what} on port {number}");
        Problem::new(Reason::UnsupportedProtocol, cause)
            .cure("it must speak HTTP, or have an OriginSettings with scheme tcp")
    });
    Ok(Address {
        host,
        port: dialled,
        port_name,
        protocol,
        is_headless: spec.is_headless(),
    })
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
