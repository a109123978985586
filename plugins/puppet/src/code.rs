//! Where manifests and modules come from, and where they lie on the machine.

use mortise_sdk::exec::Upload;
use mortise_sdk::{Failure, Result, files, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::git::Git;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Manifest {
    Source(Source),
    Inline {
        /// The manifest itself.
        inline: String,
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Source {
    /// A path, relative to the blueprint.
    Path(String),
    Git(Git),
}

/// The manifest, or one entry of `modules`.
pub struct Part<'a> {
    pub property: String,
    /// Its path in a run's folder.
    pub place: String,
    pub origin: Origin<'a>,
}

pub enum Origin<'a> {
    Inline(&'a str),
    Blueprint(&'a str),
    Git(&'a Git),
}

impl<'a> From<&'a Source> for Origin<'a> {
    fn from(source: &'a Source) -> Self {
        match source {
            Source::Path(path) => Self::Blueprint(path),
            Source::Git(git) => Self::Git(git),
        }
    }
}

/// The manifest, which is empty if there is none, and then each entry of `modules`.
pub fn parts<'a>(manifest: Option<&'a Manifest>, modules: &'a [Source]) -> Vec<Part<'a>> {
    let origin = match manifest {
        None => Origin::Inline(""),
        Some(Manifest::Inline { inline }) => Origin::Inline(inline),
        Some(Manifest::Source(source)) => source.into(),
    };
    let manifest = Part { property: "/manifest".into(), place: "manifest".into(), origin };
    let modules = modules.iter().enumerate().map(|(index, source)| {
        let place = match source {
            Source::Git(Git { name: Some(name), .. }) => format!("{}/{name}", module_folder(index)),
            _ => module_folder(index),
        };
        Part { property: format!("/modules/{index}"), place, origin: source.into() }
    });
    [manifest].into_iter().chain(modules).collect()
}

/// Where Puppet looks for the modules of one entry. No such path is the start of another.
pub fn module_folder(index: usize) -> String {
    format!("{index}.modules")
}

impl Part<'_> {
    /// Its files, with paths in a run's folder. The machine fetches those in git for itself.
    pub fn uploads(&self) -> Result<Vec<Upload>> {
        let upload = |within: &str, content: Vec<u8>| {
            let mode = if text::has_shebang(&content) { 0o755 } else { 0o644 };
            Upload { path: files::clean(&format!("{}/{within}", self.place)), content, mode }
        };
        match self.origin {
            Origin::Git(_) => Ok(Vec::new()),
            Origin::Inline(text) => Ok(vec![upload("", text.into())]),
            Origin::Blueprint(path) => {
                let top = files::clean(path);
                let found = files::read_all(path).map_err(|why| self.explain_unread(path, why))?;
                let place = |(path, content): (String, _)| {
                    upload(path.strip_prefix(&top).unwrap_or(&path), content)
                };
                Ok(found.into_iter().map(place).collect())
            }
        }
    }

    /// Code where a path belongs is not quoted, since it may be long or hold a secret.
    fn explain_unread(&self, path: &str, mut failure: Failure) -> Failure {
        if self.place == "manifest" && path.contains([' ', '\n']) {
            failure =
                Failure::new(failure.kind, "this is read as a path, and there is no such file")
                    .hint("to give the manifest itself, write `{ inline: ... }`");
        }
        failure.at(&self.property)
    }

    /// Rewrites each path that leads into this part as its author knows it.
    fn shorten(&self, root: &str, text: &str) -> String {
        let known = match self.origin {
            Origin::Inline(_) => "the inline manifest".into(),
            Origin::Blueprint(path) => files::clean(path),
            Origin::Git(git) => git.path(),
        };
        let place = format!("{root}/{}", self.place);
        let place = if known.is_empty() { place + "/" } else { place };
        text.replace(&place, &known)
    }
}

/// Rewrites the paths in Puppet's words, for a run in the folder `root`.
pub fn shorten(parts: &[Part], root: &str, text: &str) -> String {
    parts.iter().fold(text.to_owned(), |text, part| part.shorten(root, &text))
}

/// Points a failure at the part whose file it names first, and shortens its paths.
pub fn trace(parts: &[Part], root: &str, mut failure: Failure) -> Failure {
    let position = |part: &Part| failure.message.find(&format!("{root}/{}", part.place));
    let named = parts.iter().filter_map(|part| Some((position(part)?, part)));
    if let Some((_, part)) = named.min_by_key(|(position, _)| *position) {
        failure.property = Some(part.property.clone());
        if let Origin::Git(git) = part.origin {
            failure.hint = Some(format!("the file is in {} at tag `{}`", git.url(), git.tag));
        }
    }
    failure.message = shorten(parts, root, &failure.message);
    failure.detail = failure.detail.map(|detail| shorten(parts, root, &detail));
    failure
}
