//! Writes the model as a native blueprint, whichever reader made it.

mod inputs;
mod layout;
mod names;
mod page;
mod resources;
mod rules;
mod values;
mod yaml;

use std::sync::Arc;

use bytes::Bytes;
use indexmap::IndexMap;
use mortise_model::blueprint::{Blueprint, Kind, Reader, Resource};
use mortise_model::files::{Files, relative};
use mortise_model::{Diagnostic, Failure, Limits};

use self::layout::Page;
use self::names::Originals;
use crate::{Formats, document, hosts};

/// What becomes of nested templates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nested {
    Converted,
    /// The result is one file, which uses them as they are.
    Kept,
}

pub struct Conversion {
    /// What the source is written in.
    pub format: String,
    /// The text of each file, by its path. The first is the top blueprint.
    pub blueprints: IndexMap<String, String>,
    /// The source's files that must be beside them, at the same paths.
    pub needs: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

/// Refuses a source with errors, since what its reader could not read would be lost.
pub fn convert(
    entry: &str,
    files: &dyn Files,
    nested: Nested,
    limits: &Limits,
) -> Result<Conversion, Vec<Diagnostic>> {
    let reader = Formats::new(limits.clone());
    let (top, mut warnings) = reader.read(entry, files, None);
    warnings.extend(on_inventory(&top));
    if warnings.iter().any(Diagnostic::is_error) {
        return Err(warnings);
    }
    let mut pages = layout::pages(&top, entry);
    let mut needs = layout::other_files(&pages, files).map_err(|failure| {
        vec![Diagnostic { help: failure.hint, ..Diagnostic::error("bad-file", failure.message) }]
    })?;
    layout::place(&mut pages, &needs);
    if nested == Nested::Kept {
        for page in &mut pages[1..] {
            page.path = page.source.clone().ok_or_else(|| vec![needs_folder()])?;
            needs.push(page.path.clone());
        }
    }
    let written = if nested == Nested::Kept { &pages[..1] } else { &pages };
    let write = |page: &Page| (page.path.clone(), text(page, &pages, files, limits));
    let blueprints: IndexMap<_, _> = written.iter().map(write).collect();

    let (again, mut faults) = reader.read(&pages[0].path, &Over(&blueprints, files), None);
    faults.retain(Diagnostic::is_error);
    if nested == Nested::Kept && modules(&again) != modules(&top) {
        return Err(vec![needs_folder()]);
    }
    if !faults.is_empty() {
        return Err(faults.into_iter().map(unwritable).collect());
    }
    Ok(Conversion { format: top.format.clone(), blueprints, needs, warnings })
}

fn text(page: &Page, all: &[Page], files: &dyn Files, limits: &Limits) -> String {
    let source = page.source.as_deref();
    let originals = source.and_then(|path| {
        let content = files.read(path).ok()?;
        let root = document::parse(path, &content, limits, &mut Vec::new())?;
        Some(Originals::of(&root, &document::decode(&path.into(), &content).ok()?))
    });
    let path_of = |module: &Blueprint| {
        let found = all.iter().find(|it| std::ptr::eq(it.blueprint, module));
        found.map(|it| relative(&page.blueprint.folder, &it.path)).unwrap_or_default()
    };
    let name = source.and_then(|path| path.rsplit('/').next());
    let origin = name.map(|name| format!("# Converted from {}.\n", yaml::comment(name)));
    origin.unwrap_or_default()
        + &page::write(page.blueprint, &originals.unwrap_or_default(), &path_of)
}

/// Each in full, to see that a template means the same with a native blueprint above it.
fn modules(blueprint: &Blueprint) -> Vec<String> {
    let kinds = blueprint.resources.values().map(|resource| &resource.kind);
    kinds.filter(|kind| matches!(kind, Kind::Module(_))).map(|it| format!("{it:?}")).collect()
}

/// The model holds the hosts themselves, and no longer the group that was named.
fn on_inventory(blueprint: &Blueprint) -> Option<Diagnostic> {
    let is_added = |it: &&Arc<Resource>| it.source_type.is_none();
    let hosts = blueprint.resources.get(hosts::RESOURCE).filter(is_added)?;
    let error =
        Diagnostic::error("unsupported", "a blueprint for an inventory cannot be converted");
    (blueprint.format == "mortise").then(|| error.at(&hosts.span).help("it is native already"))
}

fn needs_folder() -> Diagnostic {
    Diagnostic::error("needs-folder", "this becomes several files, one for each module")
        .help("write them to a folder with `--out FOLDER`")
}

/// A fault of the result, whose lines the user has not seen.
fn unwritable(fault: Diagnostic) -> Diagnostic {
    let message = format!("the result would not be a valid blueprint: {}", fault.message);
    Diagnostic::error("unsupported", message).help("deploy the source as it is")
}

/// The new files, with the source's under them.
struct Over<'a>(&'a IndexMap<String, String>, &'a dyn Files);

impl Files for Over<'_> {
    fn read(&self, path: &str) -> Result<Bytes, Failure> {
        self.0.get(path).map_or_else(|| self.1.read(path), |text| Ok(text.clone().into()))
    }

    fn walk(&self, folder: &str) -> Result<Vec<String>, Failure> {
        self.1.walk(folder)
    }
}
