//! What the objects alone say about each status. `status` adds what only Cloudflare can tell.

mod access;
mod class;
mod gateway;
mod listener;
mod policy;
mod route;

pub use access::{AccessReport, access_policies};
pub use class::{ClassReport, ConfigReport, classes, configs};
pub use gateway::{GatewayReport, GatewayState, SetReport, gateways, orphaned_set};
pub use policy::{PolicyReport, policies};
pub use route::{
    ParentReport, ParentState, Publication, RouteReport, repeat_refusals_on_services, routes,
};
