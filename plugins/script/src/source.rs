//! Reads scripts and files from the blueprint.

use mortise_sdk::exec::Upload;
use mortise_sdk::{Failure, Result, Step, files};

use crate::config::Script;
use crate::text;

/// A script or a file as its author saved it.
pub struct Source {
    /// Where it goes in the resource's folder.
    pub path: String,
    pub content: Vec<u8>,
    /// Only scripts are mended and made executable.
    pub is_script: bool,
}

impl Source {
    pub fn of_script(step: Step, script: &Script) -> Result<Self> {
        let step = step.as_str();
        let (path, content) = match script {
            Script::Inline { inline } => (format!(".inline/{step}"), inline.clone().into_bytes()),
            Script::File(path) => {
                let content = files::read(path)
                    .map_err(|failure| explain_unread(path, failure).at(format!("/{step}")))?;
                (files::clean(path), content)
            }
        };
        Ok(Self { path, content, is_script: true })
    }

    /// The file that an entry of `files` names, or all those in the folder that it names.
    pub fn of_entry(index: usize, path: &str) -> Result<Vec<Self>> {
        let file = |path: String, content: Vec<u8>| Self {
            path,
            is_script: text::has_shebang(&content),
            content,
        };
        let found = match files::read(path) {
            Ok(content) => Ok(vec![file(files::clean(path), content)]),
            Err(failure) => match files::walk(path) {
                Ok(paths) if !paths.is_empty() => paths
                    .into_iter()
                    .map(|path| files::read(&path).map(|content| file(path, content)))
                    .collect(),
                _ => Err(failure),
            },
        };
        found.map_err(|failure| failure.at(format!("/files/{index}")))
    }

    pub fn into_upload(self) -> Upload {
        if self.is_script {
            Upload { path: self.path, content: text::mend(&self.content), mode: 0o755 }
        } else {
            Upload { path: self.path, content: self.content, mode: 0o644 }
        }
    }
}

/// A command where a path belongs is not quoted, since it may be long or hold a secret.
fn explain_unread(path: &str, failure: Failure) -> Failure {
    if path.contains([' ', '\n']) {
        Failure::new(failure.kind, "this is read as a path, and there is no such file")
            .hint("to give the script itself, write `{ inline: ... }`")
    } else {
        failure
    }
}
