//! Hands environment files to the reader, by laying them over a blueprint's files.
//!
//! A deployment keeps the files that were read, so it keeps its environments with no more ado.

use std::sync::Arc;

use bytes::Bytes;
use indexmap::IndexMap;
use mortise_model::blueprint::Given;
use mortise_model::files::{Bundle, Files};
use mortise_model::{Diagnostic, Failure, Json, Limits};
use serde_json::json;

use super::environment::SECTIONS;
use crate::document::{self, Node};
use crate::fields::Report;
use crate::foreign::scalars;
use crate::format::Format;

/// Lists the environments in their order, each with its `path` and perhaps its `top`.
pub(super) const INDEX: &str = ".environments/index.json";

/// Where an environment file is, which decides what the relative paths in it mean.
pub enum Place {
    /// At this path among the blueprint's files.
    Inside(String),
    /// Elsewhere. `top` is the relative path from its folder to the blueprint's.
    Outside { top: String },
}

/// Heat's environment files, in the order in which they override each other.
#[derive(Default)]
pub struct Environments {
    index: Vec<Json>,
    files: Bundle,
}

impl Environments {
    /// Whether a file of inputs is an environment: it has only an environment's sections, and
    /// the blueprint at `entry` is of a format that Heat reads.
    pub fn is_one(content: &[u8], entry: &str, files: &dyn Files, limits: &Limits) -> bool {
        let parse = |name, content| document::parse(name, content, limits, &mut Vec::new());
        let has_sections = parse("", content).as_ref().and_then(Node::entries).is_some_and(|it| {
            let is_section = |it: &document::Entry| SECTIONS.keys.contains(&&*it.key);
            it.iter().all(is_section)
                || it.iter().any(|it| is_section(it) && it.value.entries().is_some())
        });
        has_sections && {
            let template = files.read(entry).unwrap_or_default();
            let format = parse(entry, &template).as_ref().and_then(Format::of);
            matches!(format, Some(Format::Hot | Format::CloudFormation))
        }
    }

    /// Gives its `parameters`, which are the blueprint's inputs. Messages call the file `name`.
    pub fn add(
        &mut self,
        name: &str,
        place: Place,
        content: &[u8],
        limits: &Limits,
    ) -> Result<IndexMap<String, Given>, Vec<Diagnostic>> {
        let (mut report, mut given) = (Report::default(), IndexMap::new());
        if let Some(root) = document::parse(name, content, limits, &mut report.0) {
            report.refuse_tags(&root);
            let parameters = report.fields("an environment", &root, &SECTIONS).get("parameters");
            for entry in parameters.map_or(&[][..], |node| report.entries("parameters", node)) {
                // The reader warns of what is respelt here, since only it can return a warning.
                let value = scalars::data(&entry.value, &mut Report::default());
                if !value.is_null() {
                    let span = Some(entry.key_span.clone());
                    given.insert(entry.key.to_string(), Given { value, span });
                }
            }
        }
        if report.0.iter().any(Diagnostic::is_error) {
            return Err(report.finish());
        }
        let (path, top) = match place {
            Place::Inside(path) => (path, None),
            Place::Outside { top } => {
                let file = name.rsplit(['/', '\\']).next().unwrap_or(name);
                (format!(".environments/{}/{file}", self.index.len() + 1), Some(top))
            }
        };
        self.index.push(json!({ "path": path, "top": top }));
        self.files.0.insert(path, Bytes::copy_from_slice(content));
        Ok(given)
    }

    /// `files`, with the environments where the reader finds them.
    pub fn over(mut self, files: Arc<dyn Files>) -> Arc<dyn Files> {
        if self.index.is_empty() {
            return files;
        }
        self.files.0.insert(INDEX.to_owned(), Json::from(self.index).to_string().into());
        Arc::new(Overlay { above: self.files, below: files })
    }
}

struct Overlay {
    above: Bundle,
    below: Arc<dyn Files>,
}

impl Files for Overlay {
    fn read(&self, path: &str) -> Result<Bytes, Failure> {
        self.above.0.get(path).cloned().map_or_else(|| self.below.read(path), Ok)
    }

    fn walk(&self, folder: &str) -> Result<Vec<String>, Failure> {
        let mut paths = self.below.walk(folder)?;
        paths.extend(self.above.walk(folder)?);
        paths.sort();
        paths.dedup();
        Ok(paths)
    }
}
