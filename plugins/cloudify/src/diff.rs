//! What a change takes. Paths lie too deep in the config for annotations to say.

use std::collections::BTreeMap;

use mortise_sdk::{Change, Diff, Effect, Json, Request, Result, files, json};

use crate::sources;

const STEPS: [(&str, Effect); 5] = [
    ("create", Effect::Replace),
    ("configure", Effect::Restart),
    ("start", Effect::Restart),
    ("stop", Effect::Update),
    ("delete", Effect::Update),
];

pub fn diff(request: &Request<Json, Json>) -> Result<Diff> {
    let differs = |place: &str| {
        !request.is_known(place) || request.previous.pointer(place) != request.config.pointer(place)
    };
    let files = &request.changed_files;
    let is_script =
        |file: &String| STEPS.iter().any(|(step, _)| scripts(request, step).contains(file));
    let download_changed = !files.iter().all(is_script);
    let mut installed = BTreeMap::new();
    if download_changed {
        let config = &request.config;
        let inputs = config["create"].as_array().into_iter().flatten().map(|it| &it["inputs"]);
        let settings = json!([config["node"]["properties"], inputs.collect::<Vec<_>>()]);
        let texts = scripts(request, "create").into_iter().filter_map(|it| files::read(&it).ok());
        installed = sources::downloads(&settings, texts.collect())?;
    }
    // `create` may have read any property, so Cloudify too installs a node again for one.
    let own = if differs("/node/properties") { Effect::Replace } else { Effect::Restart };
    let others = [
        ("node", own, differs("/node") || download_changed),
        ("relationships", Effect::Restart, differs("/relationships")),
        ("home", Effect::Replace, differs("/home")),
    ];
    let steps = STEPS.map(|(step, effect)| {
        let uses = |file: &String| {
            scripts(request, step).contains(file)
                || (step == "create" && installed.contains_key(file))
        };
        (step, effect, differs(&format!("/{step}")) || files.iter().any(uses))
    });
    let changed = others.into_iter().chain(steps).filter(|(_, _, changed)| *changed);
    let changes = changed.map(|(name, effect, _)| Change { property: name.into(), effect });
    let mut diff = Diff { changes: changes.collect(), unknown_outputs: Vec::new() };
    if diff.effect() > Some(Effect::Update) {
        diff.unknown_outputs = vec!["ledger".into(), "runtime_properties".into()];
    }
    Ok(diff)
}

/// Those of one step, old and new.
fn scripts(request: &Request<Json, Json>, step: &str) -> Vec<String> {
    let lists = [&request.previous[step], &request.config[step]].map(Json::as_array);
    lists
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|it| it["script"].as_str())
        .map(files::clean)
        .collect()
}
