//! Where the proxy listens in a connector's pod.

/// HTTP/1.1 and h2c, on loopback.
pub const PLAIN: u16 = 2001;
/// HTTP/2 over TLS, on loopback. Rules that an earlier release wrote lead here until they are replaced.
pub const TLS: u16 = 2002;
/// The probes and metrics, on the pod's address.
pub const ADMIN: u16 = 2003;
