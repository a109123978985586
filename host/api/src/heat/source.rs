//! A template with its files, environments and parameters, and how the engine is given them.
//!
//! All of it comes in the request. The server fetches no URL, and opens no file of its own.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use bytes::Bytes;
use indexmap::IndexMap;
use mortise_formats::document::{self, Node};
use mortise_formats::{Environments, Place, path_of_location};
use mortise_model::blueprint::Given;
use mortise_model::files::{Bundle, join};
use mortise_model::{Diagnostic, Json, Limits};
use mortise_service::Submission;
use serde::{Deserialize, Serialize};

use super::fault::{Fault, Result, with_help};

const ENTRY: &str = "(template)";

/// Each document is text, or the data that a client made of it.
#[derive(Default, Serialize, Deserialize)]
pub struct Source {
    pub template: Json,
    pub files: IndexMap<String, Json>,
    /// Those among `files` that are environments.
    pub environment_files: BTreeSet<String>,
    /// The last wins.
    pub environments: Vec<Json>,
    /// All that were given, those in the environments too.
    pub parameters: IndexMap<String, Json>,
}

impl Source {
    pub fn add_environment(&mut self, environment: Json, limits: &Limits) -> Result<()> {
        let given = read_environment(&mut Environments::default(), 0, &environment, limits)?;
        self.parameters.extend(given.into_iter().map(|(name, given)| (name, given.value)));
        self.environments.retain(|earlier| *earlier != environment);
        self.environments.push(environment);
        Ok(())
    }

    pub fn submission(&self, target: &str, limits: &Limits) -> Result<Submission> {
        let mut environments = Environments::default();
        for (index, environment) in self.environments.iter().enumerate() {
            read_environment(&mut environments, index, environment, limits)?;
        }
        let given = |value: &Json| Given { value: value.clone(), span: None };
        Ok(Submission {
            entry: ENTRY.to_owned(),
            files: environments.over(Arc::new(self.bundle(limits)?)),
            inputs: self.parameters.iter().map(|(name, it)| (name.clone(), given(it))).collect(),
            inventory: None,
            target: Some(target.to_owned()),
            origin: None,
        })
    }

    fn bundle(&self, limits: &Limits) -> Result<Bundle> {
        let mut bundle = Bundle::default();
        for (location, file) in &self.files {
            let path = join("", &path_of_location(location)).map_err(|failure| {
                let help = "name it by a URL, or by a path with no `..`";
                Fault::bad_request(with_help(&failure.message, Some(help)))
            })?;
            bundle.0.insert(path, content(file));
        }
        bundle.0.insert(ENTRY.to_owned(), content(&self.template));
        let environments = self.environments.iter().map(content);
        let bytes = bundle.0.values().cloned().chain(environments).map(|it| it.len() as u64).sum();
        let sizes = [
            (bundle.0.len() as u64, limits.bundle_files as u64, "files"),
            (bytes, limits.bundle_bytes, "bytes"),
        ];
        match sizes.into_iter().find(|(size, limit, _)| size > limit) {
            None => Ok(bundle),
            Some((_, limit, unit)) => Err(Fault::bad_request(format!(
                "the stack has more than {limit} {unit}\n\
                 help: send less, or raise `limits.bundle_{unit}` in config.toml"
            ))),
        }
    }

    /// Words a diagnostic with its place. A client rewrites a template before it sends it, and
    /// its lines then mean nothing to their author, so the place is the keys that lead there.
    pub fn describer<'a>(&'a self, limits: &'a Limits) -> impl FnMut(&Diagnostic) -> String + 'a {
        let mut parsed = HashMap::new();
        move |found| {
            let mut parts = Vec::new();
            if let (Some(path), Some(line), Some(column)) = (&found.file, found.line, found.column)
                && let Some((name, file)) = self.file_at(path)
            {
                let root = parsed.entry(name).or_insert_with(|| parse(file, limits));
                parts.extend((name != ENTRY).then(|| name.to_owned()));
                if file.as_str().is_some_and(|text| !text.starts_with('{')) {
                    parts.push(format!("line {line}"));
                }
                parts.extend(root.as_ref().map(|root| keys_to(root, (line, column)).join(".")));
            }
            parts.retain(|part| !part.is_empty());
            parts.push(found.message.clone());
            let help = match found.code.as_str() {
                "missing-input" => Some("give it as a parameter, or in an environment"),
                _ => found.help.as_deref(),
            };
            with_help(&parts.join(": "), help)
        }
    }

    fn file_at(&self, path: &str) -> Option<(&str, &Json)> {
        if path == ENTRY {
            return Some((ENTRY, &self.template));
        }
        let file = self.files.iter().find(|(location, _)| path_of_location(location) == path);
        file.map(|(location, file)| (location.as_str(), file))
    }
}

fn read_environment(
    into: &mut Environments,
    index: usize,
    environment: &Json,
    limits: &Limits,
) -> Result<IndexMap<String, Given>> {
    let path = format!("(environment {})", index + 1);
    into.add(&path, Place::Inside(path.clone()), &content(environment), limits).map_err(|found| {
        let describe = |it: &Diagnostic| {
            with_help(&format!("environment: {}", it.message), it.help.as_deref())
        };
        Fault::invalid(&found, describe)
    })
}

fn content(document: &Json) -> Bytes {
    document.as_str().map_or_else(|| format!("{document:#}"), str::to_owned).into()
}

fn parse(document: &Json, limits: &Limits) -> Option<Node> {
    document::parse(ENTRY, &content(document), limits, &mut Vec::new())
}

/// The document as data, however it was sent.
pub fn data(document: &Json, limits: &Limits) -> Json {
    match document {
        Json::String(_) => parse(document, limits).map(|root| root.to_json()).unwrap_or_default(),
        _ => document.clone(),
    }
}

fn keys_to(root: &Node, place: (u32, u32)) -> Vec<String> {
    let is_before = |span: &mortise_model::Span| (span.line, span.column) <= place;
    let (mut keys, mut node) = (Vec::new(), root);
    loop {
        let (entries, items) =
            (node.entries().unwrap_or_default(), node.items().unwrap_or_default());
        if let Some(entry) = entries.iter().rfind(|entry| is_before(&entry.key_span)) {
            keys.push(entry.key.to_string());
            node = &entry.value;
        } else if let Some(index) = items.iter().rposition(|item| is_before(&item.span)) {
            keys.push(index.to_string());
            node = &items[index];
        } else {
            return keys;
        }
    }
}
