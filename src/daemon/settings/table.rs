//! Every setting, with its default and its help. The flags are made from this table.

use Reach::{Daemon, Everywhere, Servers, VariableOnly};

pub struct Setting {
    /// The flag without its dashes. The variable is `CF_` and this in upper case.
    pub name: &'static str,
    pub default: &'static str,
    pub help: &'static str,
    pub reach: Reach,
}

/// Where a setting can be given as a flag.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Daemon,
    /// The daemon and the proxy.
    Servers,
    /// The daemon, and the commands that translate.
    Everywhere,
    /// A flag would show it in the process list.
    VariableOnly,
}

impl Setting {
    pub fn is_switch(&self) -> bool {
        self.default == "false"
    }
}

pub fn variable(name: &str) -> String {
    format!("CF_{}", name.to_uppercase().replace('-', "_"))
}

const fn setting(
    name: &'static str,
    default: &'static str,
    reach: Reach,
    help: &'static str,
) -> Setting {
    Setting {
        name,
        default,
        help,
        reach,
    }
}

#[rustfmt::skip]
pub const SETTINGS: [Setting; 30] = [
    setting("controller-name", "tunnelgate.dev/controller", Everywhere, "Serve the GatewayClasses with this controllerName"),
    setting("gateway-class-name", "", Everywhere, "Serve only this GatewayClass"),
    setting("namespace", "", Everywhere, "Home of connectors, the lease, and Secrets named without a namespace"),
    setting("cluster-domain", "", Everywhere, "The cluster's DNS domain"),
    setting("metrics-addr", ":8080", Servers, "Where /metrics is served"),
    setting("health-addr", ":8081", Servers, "Where /healthz and /readyz are served"),
    setting("log-level", "info", Servers, "error, warn, info, debug or trace"),
    setting("log-format", "json", Servers, "json or text"),
    setting("access-certs-url", "", Servers, "Where the proxy fetches Access keys, in place of the team's own URL"),
    setting("leader-elect", "false", Daemon, "Write only while holding a Lease"),
    setting("leader-election-namespace", "", Daemon, "The Lease's namespace"),
    setting("leader-election-name", "", Daemon, "The Lease's name"),
    setting("api-token", "", VariableOnly, "The API token of a class that has no parametersRef"),
    setting("tunnel-id", "", Everywhere, "The tunnel of a class that has no parametersRef"),
    setting("account-id", "", Everywhere, "The account of a class that has no parametersRef"),
    setting("adopt", "false", Everywhere, "Replace the rules that this tunnel has today"),
    setting("api-base-url", "https://api.cloudflare.com/client/v4", Everywhere, "Cloudflare's API"),
    setting("api-rate", "2", Everywhere, "Calls a second for each token, after the burst"),
    setting("api-burst", "100", Everywhere, "Calls that a rested token may make at once"),
    setting("debounce", "50ms", Daemon, "The quiet time before a resync"),
    setting("resync-interval", "5m", Daemon, "How often Cloudflare is read back for drift"),
    setting("cleanup-timeout", "5m", Daemon, "How long a deleted Gateway waits for its clean-up"),
    setting("drain-time", "2m", Daemon, "How long an old tunnel keeps serving after a move"),
    setting("max-rules", "20000", Everywhere, "The most rules in one tunnel"),
    setting("proxy-image", "", Everywhere, "The proxy's image, for a class that names none"),
    setting("proxy-pull-secrets", "", Everywhere, "Secrets for pulling it, with commas between"),
    setting("dry-run", "false", Daemon, "Log the plan, and write to neither API"),
    setting("default-gateway", "", Everywhere, "Expose annotated Services through this Gateway"),
    setting("default-gateway-namespace", "", Everywhere, "That Gateway's namespace"),
    setting("default-section-name", "", Everywhere, "That Gateway's listener"),
];
