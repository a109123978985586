//! A plugin's source folder: making one, and building it.

mod js;
mod python;
mod rust;
pub mod scaffold;
mod tool;

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::problem::{Problem, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Rust,
    Python,
    Js,
}

impl Language {
    const ALL: [Self; 3] = [Self::Rust, Self::Python, Self::Js];

    /// The file that marks a project as this language's.
    fn manifest(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::Js => "package.json",
        }
    }

    /// What installs a new project's tools, and what runs its tests.
    pub fn first_commands(self) -> &'static [&'static str] {
        match self {
            Self::Rust => &["cargo test"],
            Self::Python => &[python::INSTALL, ".venv/bin/pytest"],
            Self::Js => &[js::INSTALL, "npm test"],
        }
    }

    fn name_in(self, manifest: &str) -> std::result::Result<String, String> {
        let document: serde_json::Value = match self {
            Self::Js => serde_json::from_str(manifest).map_err(|error| error.to_string())?,
            _ => toml::from_str(manifest).map_err(|error| error.to_string())?,
        };
        let key = match self {
            Self::Rust => "package.name",
            Self::Python => "project.name",
            Self::Js => "name",
        };
        let name = key.split('.').fold(&document, |table, key| &table[key]).as_str();
        // An npm scope is no part of a file's name.
        let name = name.and_then(|name| name.rsplit('/').next());
        name.map(str::to_owned).ok_or_else(|| format!("it has no `{key}`"))
    }
}

pub struct Project {
    /// Absolute, since the tools run in it.
    folder: PathBuf,
    pub name: String,
    pub language: Language,
}

impl Project {
    pub fn open(given: &Path) -> Result<Self> {
        let folder = given.canonicalize().map_err(Problem::cannot("open", given))?;
        let language = Language::ALL.into_iter().find(|it| folder.join(it.manifest()).is_file());
        let language = language.ok_or_else(|| {
            let marks = Language::ALL.map(Language::manifest).join(", ");
            Problem::invalid(format!(
                "{} is no plugin project: it has none of {marks}",
                folder.display()
            ))
            .help("name the project's folder, or make one with `mortise plugin new NAME`")
        })?;
        let path = given.join(language.manifest());
        let manifest = std::fs::read_to_string(&path).map_err(Problem::cannot("read", &path))?;
        let name = language.name_in(&manifest).map_err(|fault| {
            Problem::invalid(format!("cannot use {}: {}", path.display(), fault.trim_end()))
        })?;
        Ok(Self { folder, name, language })
    }

    /// Runs the language's tools, which speak on stderr, and gives the component.
    pub fn build(&self) -> Result<Vec<u8>> {
        let scratch = tempfile::Builder::new().prefix("mortise-build-").tempdir();
        let scratch = scratch.map_err(Problem::cannot("write in", &std::env::temp_dir()))?;
        let built = match self.language {
            Language::Rust => rust::build(&self.folder),
            Language::Python => python::build(&self.folder, scratch.path()),
            Language::Js => js::build(&self.folder, scratch.path()),
        }?;
        let built = std::fs::read(&built).map_err(Problem::cannot("read", &built))?;
        Ok(mortise_sandbox::componentize(&built)?)
    }
}
