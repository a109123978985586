//! What it takes to get from one config to another, by the schema's annotations.

use serde::{Deserialize, Serialize};

use crate::finding::is_within;
use crate::{Failure, Json, Request, Result, files, pointer};

/// What changing a property takes, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// `update`.
    Update,
    /// `stop`, `update`, `configure` and `start`.
    Restart,
    /// A new object.
    Replace,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// A top-level name.
    pub property: String,
    pub effect: Effect,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Diff {
    pub changes: Vec<Change>,
    /// The outputs that an update or restart may alter.
    pub unknown_outputs: Vec<String>,
}

impl Diff {
    /// The greatest effect of any change.
    pub fn effect(&self) -> Option<Effect> {
        self.changes.iter().map(|change| change.effect).max()
    }
}

pub(crate) fn by_annotations(
    request: &Request<Json, Json>,
    config_schema: &Json,
    outputs_schema: &Json,
    unannotated: Effect,
) -> Result<Diff> {
    let mut diff = Diff::default();
    let is_path = |schema: &Json| schema["x-path"] == true;
    // A file that no property names was reached through another, and could be any one's.
    let stray_file = request.changed_files.iter().any(|file| {
        !properties(config_schema).any(|(name, it)| is_path(it) && names_file(request, name, file))
    });
    let has_paths = properties(config_schema).any(|(_, schema)| is_path(schema));

    for (name, schema) in properties(config_schema) {
        let value = |config| Some(config).filter(|it: &&Json| !it.is_null());
        let (old, new) = (value(&request.previous[name]), value(&request.config[name]));
        let default = value(&schema["default"]);
        let changed = !request.is_known(&pointer("", name))
            || old.or(default) != new.or(default)
            || (stray_file && new.is_some() && (is_path(schema) || !has_paths))
            || (is_path(schema)
                && request.changed_files.iter().any(|file| names_file(request, name, file)));
        if !changed || schema["x-effect"] == "none" {
            continue;
        }
        if schema["x-grows"] == true
            && let (Some(old), Some(new)) = (old, new)
            && new.as_f64() < old.as_f64()
        {
            return Err(Failure::invalid(format!(
                "`{name}` is {old} now, and cannot go down to {new}"
            ))
            .hint(format!("write {old} or more; for a smaller one, add another resource"))
            .at(pointer("", name)));
        }
        let effect = schema.get("x-effect").map_or(Ok(unannotated), Effect::deserialize)?;
        let effect = by_parts(request, name, schema, effect)?;
        diff.changes.push(Change { property: name.clone(), effect });
        diff.unknown_outputs.extend(match schema.get("x-alters") {
            Some(outputs) => Vec::deserialize(outputs)?,
            None => properties(outputs_schema).map(|(name, _)| name.clone()).collect(),
        });
    }
    diff.unknown_outputs.sort();
    diff.unknown_outputs.dedup();
    Ok(diff)
}

/// The parts of a map may have effects of their own, and the greatest of those that change counts.
fn by_parts(
    request: &Request<Json, Json>,
    name: &str,
    schema: &Json,
    whole: Effect,
) -> Result<Effect> {
    let mut greatest = None;
    for (part, schema) in properties(schema) {
        let value = |config: &Json| Some(config[name][part].clone()).filter(|it| !it.is_null());
        if value(&request.previous) != value(&request.config)
            || !request.is_known(&pointer(&pointer("", name), part))
        {
            let effect = schema.get("x-effect").map_or(Ok(whole), Effect::deserialize)?;
            greatest = greatest.max(Some(effect));
        }
    }
    Ok(greatest.unwrap_or(whole))
}

fn properties(schema: &Json) -> impl Iterator<Item = (&String, &Json)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// Whether the property, old or new, is a path, or a list or map of paths, that takes in `file`.
fn names_file(request: &Request<Json, Json>, property: &str, file: &str) -> bool {
    [&request.previous[property], &request.config[property]]
        .into_iter()
        .flat_map(|value| match value {
            Json::Array(items) => items.iter().collect(),
            Json::Object(entries) => entries.values().collect(),
            one => vec![one],
        })
        .filter_map(Json::as_str)
        .any(|path| is_within(file, &files::clean(path)))
}
