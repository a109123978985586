//! Finds the top blueprint among a folder's files.

use mortise_model::files::Files;
use mortise_model::{Failure, FailureKind, Limits};

use crate::document;
use crate::format::Format;

pub(crate) const ENTRY_NAMES: [&str; 3] = ["blueprint.yaml", "blueprint.yml", "blueprint.json"];
const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".template"];

/// The file named `blueprint`, or else the only one at the top that could be a blueprint.
pub fn find_entry(files: &dyn Files) -> Result<String, Failure> {
    let exists =
        |name: &&str| !files.read(name).is_err_and(|failure| failure.kind == FailureKind::NotFound);
    let mut found: Vec<String> = ENTRY_NAMES.into_iter().filter(exists).map(Into::into).collect();
    if found.is_empty() {
        found = candidates(files)?;
    }
    match &mut found[..] {
        [only] => Ok(std::mem::take(only)),
        [] => Err(Failure::new(FailureKind::NotFound, "there is no blueprint among the files")
            .hint("put a `blueprint.yaml` at the top of the folder")),
        several => {
            let names = several[..several.len().min(8)].join("`, `");
            Err(Failure::new(
                FailureKind::Invalid,
                format!("any of `{names}` could be the blueprint"),
            )
            .hint("name the file to use, or keep just one called `blueprint.yaml`"))
        }
    }
}

fn candidates(files: &dyn Files) -> Result<Vec<String>, Failure> {
    let mut paths = files.walk("")?;
    if paths.len() > 1 {
        paths.retain(|path| {
            let known = EXTENSIONS.iter().any(|extension| path.to_lowercase().ends_with(extension));
            known && !path.contains('/') && !path.starts_with('.')
        });
    }
    if paths.len() <= 1 {
        return Ok(paths);
    }
    // Files of inputs often lie beside a blueprint, so the content decides.
    let has_format = |path: &&String| {
        let content = files.read(path).unwrap_or_default();
        let root = document::parse(path, &content, &Limits::default(), &mut Vec::new());
        root.as_ref().and_then(Format::of).is_some()
    };
    let blueprints: Vec<_> = paths.iter().filter(has_format).cloned().collect();
    Ok(if blueprints.is_empty() { paths } else { blueprints })
}
