//! Finds the blueprint's files that a resource needs on its machine.

use std::collections::{BTreeMap, BTreeSet};

use mortise_sdk::exec::Upload;
use mortise_sdk::{Finding, Json, Request, Result, Step, files, json, text};

use crate::config::Config;
use crate::steps::State;

/// Where they go in the resource's folder.
const FOLDER: &str = ".cloudify/blueprint";

/// It reads every file that a step will, which is how the host learns of them.
pub fn validate(request: &Request<Config, State>) -> Result<Vec<Finding>> {
    let config = &request.config;
    let (mut findings, mut seen) = (Vec::new(), BTreeSet::new());
    for (property, operation) in Step::ALL.into_iter().flat_map(|step| config.operations(step)) {
        let (property, path) = (format!("{property}/script"), files::clean(&operation.script));
        if !request.is_known(&property) || !seen.insert(path.clone()) {
            continue;
        }
        let found = match files::read(&operation.script) {
            // Cloudify runs a `.py` file as Python, whatever its first line.
            Ok(content)
                if path.ends_with(".py")
                    || !text::has_shebang(&content) && !path.ends_with(".sh") =>
            {
                text::findings(Some(&path), &content)
            }
            Ok(content) => mortise_lint::saved_script(&content, &property, Some(&path)),
            Err(failure) => vec![Finding::of("missing-file", failure)],
        };
        findings.extend(found.into_iter().map(|finding| finding.at(&property)));
    }
    downloads(&settings(config), seen.iter().filter_map(|path| files::read(path).ok()).collect())?;
    Ok(findings)
}

/// A script, and what it may download.
pub fn uploads(config: &Config, script: &str) -> Result<Vec<Upload>> {
    let (path, content) = (files::clean(script), files::read(script)?);
    let mut sources = downloads(&settings(config), vec![content.clone()])?;
    sources.insert(path.clone(), content);
    let upload = |(it, content): (String, Vec<u8>)| {
        let is_script = it == path || it.ends_with(".sh") || text::has_shebang(&content);
        let (content, mode) =
            if is_script { (text::mend(&content), 0o755) } else { (content, 0o644) };
        Upload { path: format!("{FOLDER}/{it}"), content, mode }
    };
    Ok(sources.into_iter().map(upload).collect())
}

/// No manager serves files, so they must go ahead. Sending the whole folder would give away files
/// of inputs, and make any edit a change. So a file goes if a script that downloads mentions it,
/// or `settings` do, or another file that goes and downloads in its turn.
pub fn downloads(settings: &Json, scripts: Vec<Vec<u8>>) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut texts: Vec<_> = scripts.iter().filter_map(|it| downloader(it)).collect();
    let mut found = BTreeMap::new();
    if texts.is_empty() {
        return Ok(found);
    }
    strings(settings, &mut texts);
    let paths = files::walk("")?;
    while let Some(text) = texts.pop() {
        for path in mentioned(&text, &paths) {
            if !found.contains_key(path) {
                let content = files::read(path)?;
                texts.extend(downloader(&content));
                found.insert(path.clone(), content);
            }
        }
    }
    Ok(found)
}

/// Where a path may be written, besides in a script.
fn settings(config: &Config) -> Json {
    let operations = Step::ALL.into_iter().flat_map(|it| config.operations(it));
    let properties = config.targets().chain([&config.node]).map(|it| &it.properties);
    json!(operations.map(|(_, it)| &it.inputs).chain(properties).collect::<Vec<_>>())
}

fn downloader(content: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(content);
    ["download-resource", "download_resource", "get-resource", "get_resource"]
        .iter()
        .any(|call| text.contains(call))
        .then(|| text.into_owned())
}

/// A mention is a whole path, a folder's, or the start of one as in `config/$name`.
fn mentioned<'a>(text: &str, paths: &'a [String]) -> Vec<&'a String> {
    let is_break = |it: char| !it.is_alphanumeric() && !"_-+./".contains(it);
    let words = text.split(is_break).map(|word| word.trim_start_matches("./"));
    let words: BTreeSet<_> = words.filter(|word| !word.is_empty()).collect();
    let is_mentioned = |path: &&String| match path.find('/') {
        _ if path.contains(is_break) && text.contains(path.as_str()) => true,
        Some(first) => {
            (first..=path.len()).filter_map(|end| path.get(..end)).any(|it| words.contains(it))
        }
        None => words.contains(path.as_str()),
    };
    paths.iter().filter(is_mentioned).collect()
}

fn strings(data: &Json, found: &mut Vec<String>) {
    match data {
        Json::String(text) => found.push(text.clone()),
        Json::Array(items) => items.iter().for_each(|item| strings(item, found)),
        Json::Object(entries) => entries.values().for_each(|value| strings(value, found)),
        _ => {}
    }
}
