//! Which files a converted blueprint has, and where.

use std::collections::HashSet;

use mortise_model::blueprint::{Blueprint, Kind};
use mortise_model::expr::{Expr, ExprKind};
use mortise_model::files::{Files, join};
use mortise_model::{Failure, Value};

use crate::entry::ENTRY_NAMES;

/// Longer text is no path.
const LONGEST_PATH: usize = 1024;

/// One blueprint's file.
pub(super) struct Page<'a> {
    pub blueprint: &'a Blueprint,
    /// None for a module that a reader made of a part of a file.
    pub source: Option<String>,
    /// What to call its file, without `.yaml`.
    stem: String,
    pub path: String,
}

/// The top blueprint and then each module, once. They have no paths yet.
pub(super) fn pages<'a>(top: &'a Blueprint, entry: &str) -> Vec<Page<'a>> {
    let page = |blueprint, source, stem| Page { blueprint, source, stem, path: String::new() };
    let mut pages = vec![page(top, Some(entry.to_owned()), "blueprint".to_owned())];
    let mut next = 0;
    while let Some(parent) = pages.get(next).map(|page| page.blueprint) {
        next += 1;
        for (name, resource) in &parent.resources {
            let Kind::Module(module) = &resource.kind else { continue };
            if pages.iter().any(|page| std::ptr::eq(page.blueprint, &**module)) {
                continue;
            }
            let is_new =
                |file: &&str| pages.iter().all(|page| page.source.as_deref() != Some(*file));
            let source = file_of(module).filter(is_new);
            let file = source.and_then(|path| path.rsplit('/').next()).unwrap_or(name);
            let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
            let stem = stem.replace(|it: char| !it.is_alphanumeric() && !"-.".contains(it), "_");
            pages.push(page(module, source.map(str::to_owned), stem));
        }
    }
    pages
}

fn file_of(blueprint: &Blueprint) -> Option<&str> {
    let resources = blueprint.resources.values().map(|it| &it.span);
    let inputs = blueprint.inputs.values().map(|it| &it.span);
    let outputs = blueprint.outputs.values().map(|it| &it.value.span);
    resources.chain(inputs).chain(outputs).next().map(|span| &*span.file)
}

/// Each stays in its folder, so that the paths in it lead where they did.
pub(super) fn place(pages: &mut [Page], others: &[String]) {
    let mut taken: HashSet<_> = others.iter().cloned().collect();
    for page in pages {
        let numbered = (2..).map(|number| format!("{}-{number}", page.stem));
        let stems = [page.stem.clone()].into_iter().chain(numbered);
        let mut paths =
            stems.filter_map(|stem| join(&page.blueprint.folder, &format!("{stem}.yaml")).ok());
        page.path = paths.find(|path| taken.insert(path.clone())).unwrap_or_default();
    }
}

/// The folder's other files, if the blueprint uses any. Only its plugins know which, and a script
/// may ask for more as it runs, so it is all of them or none.
pub(super) fn other_files(pages: &[Page], files: &dyn Files) -> Result<Vec<String>, Failure> {
    if !pages.iter().any(|page| uses_files(page.blueprint, files)) {
        return Ok(Vec::new());
    }
    let tops = ENTRY_NAMES.map(|name| join(&pages[0].blueprint.folder, name).ok());
    let replaced: HashSet<_> =
        pages.iter().map(|page| &page.source).chain(&tops).flatten().collect();
    let mut others = files.walk("")?;
    others.retain(|path| !replaced.contains(path));
    Ok(others)
}

fn uses_files(blueprint: &Blueprint, files: &dyn Files) -> bool {
    let mut texts = HashSet::new();
    blueprint.resources.values().for_each(|resource| written(&resource.with, &mut texts));
    let defaults = blueprint.inputs.values().filter_map(|input| input.default.as_ref());
    defaults.for_each(|default| held(&default.value, &mut texts));
    let paths = texts
        .into_iter()
        .filter(|it| it.len() <= LONGEST_PATH && it.contains(char::is_alphanumeric));
    let exists = |path: String| {
        files.read(&path).is_ok() || files.walk(&path).is_ok_and(|it| !it.is_empty())
    };
    let is_pinned = blueprint.plugins.values().any(|it| it.locked.is_some() || it.source.is_some());
    is_pinned || paths.filter_map(|path| join(&blueprint.folder, path).ok()).any(exists)
}

/// The text in it that could be a path, or the start of one.
fn written<'a>(expr: &'a Expr, texts: &mut HashSet<&'a str>) {
    match &expr.kind {
        ExprKind::Literal(value) => held(value, texts),
        ExprKind::Reference(_) => {}
        _ => expr.parts().into_iter().for_each(|part| written(part, texts)),
    }
}

fn held<'a>(value: &'a Value, texts: &mut HashSet<&'a str>) {
    match value.exposed() {
        Value::String(text) => _ = texts.insert(text),
        Value::List(items) => items.iter().for_each(|item| held(item, texts)),
        Value::Map(entries) => entries.values().for_each(|entry| held(entry, texts)),
        _ => {}
    }
}
