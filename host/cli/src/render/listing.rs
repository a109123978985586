//! Tables of deployments, plugins and targets.

use mortise_service::{PluginInfo, Summary, TargetInfo};

use super::table::table;
use super::text::{Line, bold, dim, yellow};
use super::words;

pub fn deployments(deployments: &[Summary]) -> Vec<Line> {
    if deployments.is_empty() {
        return vec![spans!["No deployments. Make one with `mortise up FILE`."]];
    }
    let rows = deployments.iter().map(|deployment| {
        [
            bold(deployment.name.as_str()),
            words::deployment_status(deployment.status),
            spans![&deployment.target],
            spans![deployment.revision.to_string()],
            spans![deployment.resources.to_string()],
            spans![deployment.updated.to_string()],
        ]
    });
    table(["NAME", "STATUS", "TARGET", "REVISION", "RESOURCES", "UPDATED"], rows)
}

pub fn plugins(plugins: &[PluginInfo]) -> Vec<Line> {
    let rows = plugins.iter().map(|plugin| {
        let grant = match (plugin.asks.is_empty(), plugin.awaiting.is_empty()) {
            (true, _) => dim("needs none"),
            (false, true) => spans!["granted"],
            (false, false) => yellow("awaiting consent"),
        };
        [
            bold(&plugin.manifest.name),
            spans![&plugin.manifest.version],
            spans![if plugin.built_in { "built in" } else { "installed" }],
            grant,
            spans![words::some_of(&plugin.manifest.types.keys().collect::<Vec<_>>())],
        ]
    });
    table(["NAME", "VERSION", "FROM", "GRANT", "TYPES"], rows)
}

pub fn targets(targets: &[TargetInfo]) -> Vec<Line> {
    let setting = |value: &Option<String>| value.as_ref().map_or_else(|| dim("-"), Line::from);
    let rows = targets.iter().map(|target| {
        let TargetInfo { name, provider, endpoint, region } = target;
        [bold(name), spans![provider], setting(region), setting(endpoint)]
    });
    table(["NAME", "PROVIDER", "REGION", "ENDPOINT"], rows)
}
