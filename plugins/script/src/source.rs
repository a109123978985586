//! Reads scripts and files from the blueprint.

use mortise_sdk::exec::Upload;
use mortise_sdk::text::{self, Text};
use mortise_sdk::{Result, files};

/// A script or a file as its author saved it.
pub struct Source {
    /// Where it goes in the resource's folder.
    pub path: String,
    pub content: Vec<u8>,
    /// Only scripts are mended and made executable.
    pub is_script: bool,
}

impl Source {
    /// `property` is a JSON pointer.
    pub fn of_script(property: &str, script: &Text) -> Result<Self> {
        let content = script.read().map_err(|failure| failure.at(property))?;
        let path = script.path().unwrap_or_else(|| format!(".inline{property}"));
        Ok(Self { path, content, is_script: true })
    }

    /// The file that an entry of `files` names, or all those in the folder that it names.
    pub fn of_entry(index: usize, path: &str) -> Result<Vec<Self>> {
        let file = |(path, content): (String, Vec<u8>)| Self {
            path,
            is_script: text::has_shebang(&content),
            content,
        };
        let found = files::read_all(path).map_err(|it| it.at(format!("/files/{index}")))?;
        Ok(found.into_iter().map(file).collect())
    }

    pub fn into_upload(self) -> Upload {
        if self.is_script {
            Upload { path: self.path, content: text::mend(&self.content), mode: 0o755 }
        } else {
            Upload { path: self.path, content: self.content, mode: 0o644 }
        }
    }
}
