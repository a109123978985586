//! Every route of Mortise's own API, with the role that it needs. The router and the OpenAPI
//! document are both built from this table, so no route can be unguarded or undocumented.

mod access;
mod blueprints;
mod deployments;
mod events;
mod operation;
mod plans;
mod plugins;
mod runs;
mod shell;
mod signals;
mod targets;
mod triggers;
mod webhooks;

pub use self::deployments::reveal_outputs;
pub use self::plugins::PackageDetails;
pub use self::runs::launch;
use crate::http::route::Route;

pub struct Section {
    pub name: &'static str,
    pub routes: Vec<Route>,
}

pub fn table() -> Vec<Section> {
    let section = |name, routes| Section { name, routes };
    vec![
        section("Blueprints", blueprints::routes()),
        section("Plans", plans::routes()),
        section("Runs", runs::routes()),
        section("Deployments", deployments::routes()),
        section("Machines", shell::routes()),
        section("Policies", triggers::routes()),
        section("Targets", targets::routes()),
        section("Events", events::routes()),
        section("Signals", signals::routes()),
        section("Plugins", plugins::routes()),
        section("Access", access::routes()),
        section("Webhooks", webhooks::routes()),
        section("Operation", operation::routes()),
    ]
}
