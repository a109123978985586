//! Finds what `cfn-init` would pass over, or fail on only once the machine is made.

use mortise_sdk::{Finding, Json, pointer};

pub const KEY: &str = "AWS::CloudFormation::Init";
const SETS: &str = "configSets";
const SECTIONS: [&str; 7] =
    ["packages", "groups", "users", "sources", "files", "commands", "services"];

/// They are warnings, since a machine may never ask for that config or set.
pub fn findings(resource: &str, metadata: &Json) -> Vec<Finding> {
    let Some(init) = metadata[KEY].as_object() else { return Vec::new() };
    let at = pointer(&pointer("/metadata", resource), KEY);
    let mut findings = Vec::new();
    for (name, config) in init.iter().filter(|(name, _)| *name != SETS) {
        let keys = config.as_object().into_iter().flat_map(|it| it.keys());
        for key in keys.filter(|key| !SECTIONS.contains(&key.as_str())) {
            let message = format!("`cfn-init` passes over `{key}` in the config `{name}`");
            let finding =
                Finding::warning("bad-init", message).at(pointer(&pointer(&at, name), key));
            findings.push(finding.help(format!("a config has {}", SECTIONS.join(", "))));
        }
    }
    let sets = &metadata[KEY][SETS];
    for (set, members) in sets.as_object().into_iter().flatten() {
        for member in members.as_array().into_iter().flatten() {
            let missing = match (member.as_str(), member["ConfigSet"].as_str()) {
                (Some(config), _) if !config.is_empty() && !init.contains_key(config) => config,
                (_, Some(inner)) if !inner.is_empty() && sets.get(inner).is_none() => inner,
                _ => continue,
            };
            let message = format!("the config set `{set}` names `{missing}`, which is not there");
            let finding =
                Finding::warning("bad-init", message).at(pointer(&pointer(&at, SETS), set));
            findings.push(finding.help("`cfn-init` fails on this set: add it, or mend the name"));
        }
    }
    findings
}
