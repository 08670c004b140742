//! The reasons of conditions and Events. Each is written as its name.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
pub enum Reason {
    // All is well.
    Accepted,
    Adopted,
    ConnectorReady,
    #[strum(serialize = "DNSReady")]
    DnsReady,
    Programmed,
    ResolvedRefs,
    SecretsResolved,
    SupportedVersion,
    Valid,

    // The Gateway API's.
    AddressNotAssigned,
    AddressNotUsable,
    BackendNotFound,
    ConfigurationChanged,
    Conflicted,
    HostnameConflict,
    Invalid,
    #[strum(serialize = "InvalidCACertificateKind")]
    InvalidCaCertificateKind,
    #[strum(serialize = "InvalidCACertificateRef")]
    InvalidCaCertificateRef,
    InvalidCertificateRef,
    InvalidClientCertificateRef,
    InvalidKind,
    InvalidParameters,
    InvalidRouteKinds,
    ListenersNotResolved,
    ListenersNotValid,
    NoMatchingListenerHostname,
    NoMatchingParent,
    #[strum(serialize = "NoValidCACertificate")]
    NoValidCaCertificate,
    NotAllowed,
    NotAllowedByListeners,
    OverlappingHostnames,
    ParentNotAccepted,
    ParentNotProgrammed,
    Pending,
    ProtocolConflict,
    RefNotPermitted,
    TargetNotFound,
    UnsupportedAddress,
    UnsupportedProtocol,
    UnsupportedValue,
    UnsupportedVersion,

    // Ours, about routes and annotated Services.
    ForeignLogin,
    GatewayNotFound,
    InvalidAnnotation,
    NameConflict,
    NameTooLong,
    Shadowed,
    TooManyRules,

    // Ours, about tunnels, connectors and records.
    ApplicationConflict,
    CleanupTimedOut,
    Frozen,
    NoReadyPods,
    Paused,
    QuotaExceeded,
    FailedOver,
    RecordConflict,
    RecordRefused,
    RecordTakenOver,
    RolloutStuck,
    RouteConflict,
    RulesReplaced,
    SecretNotResolved,
    Standby,
    TableTooLarge,
    TokenMismatch,
    TunnelInUse,
    TunnelLeft,
    WriteFailed,
    ZoneNotFound,
    ZoneNotActive,
    Delegated,

    // Why a call to Cloudflare failed.
    AccessNotEnabled,
    AccountUnknown,
    BadResponse,
    ConfigRefused,
    Forbidden,
    NotFound,
    RateLimited,
    Refused,
    ServerError,
    Stopped,
    Timeout,
    TunnelDeleted,
    Unauthorized,
    Unreachable,
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
