//! The portable config with what only Nova has, and its offline checks.

use mortise_sdk::portable::instance;
use mortise_sdk::{Failure, Finding, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::checks::{Findings, bad_id};
use crate::marks::Store::NovaMetadata;
use crate::settings::Settings;
use crate::steps;

/// In bytes. Nova takes 65,535 characters of base64.
const MOST_USER_DATA: usize = 65_535 / 4 * 3;

/// A Nova server with its port, which other resources can be `on`.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    #[serde(flatten)]
    pub portable: instance::Config,
    /// Settings that only the `openstack` provider reads.
    #[serde(default)]
    #[schemars(extend("x-effect" = "replace", "default" = {}))]
    pub openstack: Extras,
    /// Not for blueprints. Drift that no other property could show is reported here: that the
    /// server is in ERROR, or that it has lost its own floating IP.
    #[schemars(extend("x-effect" = "update", "x-alters" = ["public_ip", "login"]))]
    pub trouble: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Extras {
    /// The name or ID of its network, if it has no `subnet`. By default, the target's `network`,
    /// or the project's only one.
    pub network: Option<String>,
    /// Whether it gets its key and user data on a disk, for a network with no metadata service.
    pub config_drive: Option<bool>,
    /// The ID of the server group whose policy places it.
    pub server_group: Option<String>,
    /// The name or ID of its root volume's type. With it, the instance boots from a volume.
    pub volume_type: Option<String>,
    /// With `false` it gets no floating IP of its own. Unlike `public: false`, that suits an
    /// external network too.
    pub floating_ip: Option<bool>,
    /// Who logs in. By default, the user that the target or the image names.
    pub user: Option<String>,
}

pub type Request = steps::Request<Config>;

pub fn validate(request: &Request) -> Result<Vec<Finding>> {
    let Config { portable: config, openstack, .. } = &request.config;
    request.target.settings::<Settings>()?;
    let mut findings = Findings(NovaMetadata.findings(&config.tags).collect());
    findings.0.extend(instance::user_data_size(request, config, "Nova", MOST_USER_DATA));
    findings.0.extend(mortise_lint::user_data(request, config.user_data.as_deref()));
    let group = openstack.server_group.as_ref();
    let group = group.and_then(|id| bad_id(id, "server group", "/openstack/server_group"));
    findings.0.extend(group.map(|it| it.help("`openstack server group list` shows the IDs")));
    if request.config.trouble.is_some() {
        let finding =
            Finding::error("not-for-blueprints", "`trouble` is only for `drift` to report");
        findings.0.push(finding.help("remove it").at("/trouble").whatever_the_value());
    }
    if config.subnet.is_some() && openstack.network.is_some() {
        let finding =
            Finding::error("two-networks", "it has both `subnet` and `openstack.network`");
        let finding = finding.help("remove one: a subnet is already in a network");
        findings.0.push(finding.at("/openstack/network").whatever_the_value());
    }
    Ok(findings.0)
}

pub fn admit_user_data(config: &instance::Config) -> Result<()> {
    let size = config.user_data.as_ref().map_or(0, String::len);
    if size <= MOST_USER_DATA {
        return Ok(());
    }
    Err(Failure::invalid(format!(
        "the user data has {size} bytes, and Nova takes {MOST_USER_DATA}"
    ))
    .hint("move the rest into a `script` that is `on` this instance")
    .at("/user_data"))
}
