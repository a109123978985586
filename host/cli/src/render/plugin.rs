//! One plugin: what it is, what it asks for, and what it did.

use mortise_formats::Lock;
use mortise_registry::Published;
use mortise_service::{PluginCall, PluginInfo, SecretHeader};

use super::table::{aligned, table};
use super::text::{Line, bold, dim, green, red, yellow};
use super::words;

pub fn info(plugin: &PluginInfo) -> Vec<Line> {
    let mut lines = facts(plugin, None);
    lines.extend(asks(plugin, "not granted"));
    lines
}

/// For consent to installing it in place of `old`.
pub fn offer(plugin: &PluginInfo, old: Option<&PluginInfo>) -> Vec<Line> {
    let mut lines = facts(plugin, old);
    lines.extend(asks(plugin, if old.is_some() { "new" } else { "" }));
    lines.push(Line::default());
    lines
}

/// For consent to a grant.
pub fn request(plugin: &PluginInfo, headers: &[SecretHeader]) -> Vec<Line> {
    let mut lines = info(plugin);
    lines.extend(headers.iter().map(|SecretHeader { host, name, env, file }| {
        let variable = env.iter().map(|name| format!("the variable {name}"));
        let from: String =
            variable.chain(file.iter().map(|path| format!("the file {path}"))).collect();
        spans![format!("Its requests to {host} get the header {name}, from {from}.")]
    }));
    lines
}

fn facts(plugin: &PluginInfo, old: Option<&PluginInfo>) -> Vec<Line> {
    let manifest = &plugin.manifest;
    let signer = plugin.signer.as_ref().map_or_else(|| yellow("no trusted key"), green);
    let replaces = old.map(|old| format!("{} ({})", old.manifest.version, origin(old)));
    let rows = [
        ("about", manifest.description.lines().next().map(Line::from)),
        ("types", Some(words::some_of(&manifest.types.keys().collect::<Vec<_>>()).into())),
        ("from", Some(origin(plugin).into())),
        ("signed by", (!plugin.built_in).then_some(signer)),
        ("digest", Some(plugin.digest.as_str().into())),
        ("replaces", replaces.map(yellow)),
    ];
    let rows = rows.into_iter().filter_map(|(key, value)| Some([spans!["  ", dim(key)], value?]));
    let mut lines = vec![bold(format!("{} {}", manifest.name, manifest.version))];
    lines.extend(aligned(rows));
    lines
}

fn origin(plugin: &PluginInfo) -> &str {
    plugin.source.as_deref().unwrap_or(if plugin.built_in { "built in" } else { "source unknown" })
}

/// `mark` goes after each that awaits consent.
fn asks(plugin: &PluginInfo, mark: &str) -> Vec<Line> {
    if plugin.asks.is_empty() {
        return vec![spans!["It asks for no capability."]];
    }
    // One that is granted in part awaits consent under other words, which name only the rest.
    let rest = plugin.awaiting.iter().filter(|part| !plugin.asks.contains(part));
    let listed = plugin.asks.iter().chain(rest).map(|ask| {
        let marked = !mark.is_empty() && plugin.awaiting.contains(ask);
        spans!["  - ", ask, yellow(if marked { format!("  ({mark})") } else { String::new() })]
    });
    std::iter::once(spans!["It asks to:"]).chain(listed).collect()
}

pub fn installed(plugin: &PluginInfo) -> Line {
    let (name, version) = (&plugin.manifest.name, &plugin.manifest.version);
    let done = spans![green("Installed"), format!(" {name} {version}.")];
    if plugin.awaiting.is_empty() {
        return done;
    }
    done.and(yellow(format!(" It has no capability until `mortise plugin grant {name}`.")))
}

pub fn updates(updated: &[PluginInfo], unchanged: &[&PluginInfo]) -> Vec<Line> {
    let current = unchanged.iter().map(|plugin| {
        let (name, version) = (&plugin.manifest.name, &plugin.manifest.version);
        spans![format!("{name} {version} is the newest in {}.", origin(plugin))]
    });
    let mut lines: Vec<_> = current.chain(updated.iter().map(installed)).collect();
    if !updated.is_empty() {
        lines.push(dim("A live deployment keeps its version until `up --upgrade-plugins`."));
    } else if unchanged.is_empty() {
        lines.push(spans!["No plugin has a source to update from."]);
    }
    lines
}

pub fn locked(lock: &Lock, new: &[PluginInfo], changed: bool) -> Vec<Line> {
    let pins = lock.plugins.iter().map(|(name, pin)| {
        [spans!["  ", bold(name)], pin.version.to_string().into(), dim(pin.digest.as_str())]
    });
    let verdict = if changed { "Wrote mortise.lock." } else { "mortise.lock is as it was." };
    new.iter().map(installed).chain([verdict.into()]).chain(aligned(pins)).collect()
}

pub fn published(published: &Published) -> Vec<Line> {
    let Published { reference, digest, signed_by, changed } = published;
    let mut lines = vec![match changed {
        true => spans![green("Published"), " ", bold(reference)],
        false => spans![bold(reference), " is already published."],
    }];
    lines.extend(aligned([
        [dim("  digest"), digest.as_str().into()],
        [dim("  signed by"), signed_by.as_ref().map_or_else(|| yellow("nobody"), Line::from)],
    ]));
    lines
}

pub fn calls(calls: &[PluginCall]) -> Vec<Line> {
    if calls.is_empty() {
        return vec![spans!["It has used no capability."]];
    }
    let rows = calls.iter().map(|PluginCall { at, who, deployment, resource, call, .. }| {
        [
            dim(at.to_string()),
            spans![who],
            spans![deployment],
            spans![resource.to_string()],
            spans![&call.capability, " ", &call.action],
            spans![&call.place],
            if call.allowed {
                spans![&call.outcome]
            } else {
                spans![red("refused "), &call.outcome]
            },
        ]
    });
    table(["WHEN", "WHO", "DEPLOYMENT", "RESOURCE", "WHAT", "WHERE", "OUTCOME"], rows)
}
