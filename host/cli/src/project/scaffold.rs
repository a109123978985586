//! Writes a new project from the embedded templates.

use std::fs;
use std::path::Path;

use clap::ValueEnum;
use toml::{Table, Value};

use super::Language;
use crate::problem::{Problem, Result};

/// Each file's path under `plugins/templates`, and its text.
static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));
const WORKSPACE: &str = include_str!("../../../../plugins/Cargo.toml");
const PLACEHOLDER: &str = "my-plugin";

/// Gives the plugin's name, which is the folder's.
pub fn write(folder: &Path, language: Language) -> Result<String> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    check_name(&name)?;
    let is_empty = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    if folder.symlink_metadata().is_ok() && !is_empty {
        return Err(Problem::invalid(format!("{} already exists", folder.display()))
            .help("choose another name, or move it away"));
    }
    for (path, text) in files(&name, language) {
        let path = folder.join(path);
        (path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::write(&path, text))
            .map_err(Problem::cannot("write", &path))?;
    }
    Ok(name)
}

fn check_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let fits = name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.ends_with('-')
        && name.chars().all(is_allowed);
    match name {
        "mortise-sdk" => {
            Err(Problem::usage("`mortise-sdk` is the SDK's name").help("choose another"))
        }
        _ if fits => Ok(()),
        _ => Err(Problem::usage(format!("`{name}` cannot name a plugin"))
            .help("use up to 64 lower-case letters, digits and inner `-`, starting with a letter")),
    }
}

fn files(name: &str, language: Language) -> impl Iterator<Item = (&'static str, String)> {
    let template = language.to_possible_value().expect("no language is hidden");
    FILES.iter().filter_map(move |(path, text)| {
        let path = path.strip_prefix(template.get_name())?.strip_prefix('/')?;
        let text = match path {
            "sdk/Cargo.toml" => standalone(text),
            _ => text.replace(PLACEHOLDER, name),
        };
        Some((path, text))
    })
}

/// The SDK's manifest, with what it inherits from this repository's workspace written out.
fn standalone(manifest: &str) -> String {
    let parse = |text: &str| text.parse::<Table>().expect("cargo has read it");
    let (mut manifest, workspace) = (parse(manifest), parse(WORKSPACE));
    for section in ["package", "dependencies"] {
        let entries = manifest.get_mut(section).and_then(Value::as_table_mut);
        for (key, value) in entries.into_iter().flatten() {
            if value.get("workspace").is_some() {
                *value = workspace["workspace"][section][key].clone();
            }
        }
    }
    manifest.to_string()
}
