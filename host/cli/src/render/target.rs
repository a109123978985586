//! One target: how it is set up, and what it can do.

use mortise_model::target::Identity;
use mortise_model::{Diagnostic, Json};
use mortise_service::{CheckStatus, TargetCheck, TargetDetails, TargetTest};

use super::table::aligned;
use super::text::{Line, bold, dim, green, red, yellow};
use super::words::count;

pub fn details(details: &TargetDetails) -> Vec<Line> {
    let mut rows = Vec::new();
    details.config.iter().for_each(|(key, value)| flatten(key.clone(), value, &mut rows));
    let mut lines = section(&format!("Target {}", details.name), rows);
    if let Some(source) = &details.credentials {
        let order = std::iter::once("from").chain(std::iter::repeat("or else"));
        let from = order.zip(&source.from).map(|(key, place)| (key.to_owned(), place.clone()));
        let more = source.details.iter().map(|(key, it)| (key.replace('_', " "), it.clone()));
        lines.push(spans![]);
        lines.extend(section("Credentials", from.chain(more)));
    }
    lines
}

/// Each setting by the key that `target add --set` takes.
fn flatten(key: String, value: &Json, rows: &mut Vec<(String, String)>) {
    match value {
        Json::Object(table) => {
            table.iter().for_each(|(inner, value)| flatten(format!("{key}.{inner}"), value, rows));
        }
        Json::String(text) => rows.push((key, text.clone())),
        other => rows.push((key, other.to_string())),
    }
}

pub fn test(test: &TargetTest, diagnose: impl Fn(&[Diagnostic]) -> Vec<Line>) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(identity) = &test.identity {
        lines.extend(section("Logged in", who(identity)));
        lines.push(spans![]);
    }
    if !test.checks.is_empty() {
        lines.push(bold("Could make"));
        lines.extend(aligned(test.checks.iter().map(row)));
        lines.push(spans![]);
    }
    // One cause, such as a quota, often stands behind several checks.
    let found = test.checks.iter().flat_map(|check| &check.diagnostics).cloned();
    lines.extend(diagnose(&Vec::from_iter(found.collect::<indexmap::IndexSet<_>>())));
    let failed = test.checks.iter().filter(|check| check.status == CheckStatus::Failed).count();
    let verdict = match (test.ok, failed) {
        (false, _) => red("cannot be used"),
        (true, 0) => green("is ready"),
        (true, failed) => yellow(format!("can be used, but {} failed", count(failed, "check"))),
    };
    lines.push(spans!["Target ", bold(&test.name), " ", verdict]);
    lines
}

fn who(identity: &Identity) -> Vec<(String, String)> {
    let Identity { user, account, project, roles, region, services, .. } = identity;
    let place = match project {
        Some(name) => ("project", format!("{name} ({account})")),
        None => ("account", account.clone()),
    };
    let region = region.clone().unwrap_or_default();
    let facts = [("user", user.clone()), place, ("roles", roles.join(", ")), ("region", region)];
    let facts =
        facts.into_iter().filter(|(_, it)| !it.is_empty()).map(|(key, it)| (key.into(), it));
    facts.chain(services.clone()).collect()
}

fn row(check: &TargetCheck) -> [Line; 3] {
    let cause = check.diagnostics.iter().min_by_key(|found| !found.is_error());
    let cause = cause.map(|found| format!(": {}", found.message)).unwrap_or_default();
    let status = match check.status {
        CheckStatus::Fine => green("fine"),
        CheckStatus::Warning => yellow("warning"),
        CheckStatus::Unchecked => dim("not checked"),
        CheckStatus::Failed => red("failed"),
    };
    let with = check.with.as_deref().unwrap_or_default();
    [spans!["  ", &check.type_name], with.into(), spans![status, cause]]
}

fn section(title: &str, rows: impl IntoIterator<Item = (String, String)>) -> Vec<Line> {
    let rows = rows.into_iter().map(|(key, value)| [spans!["  ", dim(key)], value.into()]);
    std::iter::once(bold(title)).chain(aligned(rows)).collect()
}
