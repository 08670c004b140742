//! What the objects alone say about each status. `status` adds what only Cloudflare can tell.

mod class;
mod gateway;
mod guard_policy;
mod listener;
mod policy;
mod route;

pub use class::{ClassReport, ConfigReport, classes, configs};
pub use gateway::{GatewayReport, GatewayState, SetReport, gateways, orphaned_set};
pub use guard_policy::{GuardPolicyReport, guard_policies};
pub use policy::{PolicyReport, policies};
pub use route::{
    ParentReport, ParentState, Publication, RouteReport, repeat_refusals_on_services, routes,
};
