//! Embeds the projects that `plugin new` writes. They link to the SDKs and the WIT, so what a
//! project gets is what this release was built from.

use std::fmt::Write;
use std::path::Path;

use crate::{Result, children, watch};

/// What the tools leave behind, apart from hidden folders.
const LITTER: [&str; 6] =
    ["target", "node_modules", "__pycache__", "dist", "Cargo.lock", "package-lock.json"];

pub fn embed(repository: &Path, out: &Path) -> Result<()> {
    let mut table = String::from("&[\n");
    list(&repository.join("plugins/templates"), "", &mut table)?;
    Ok(std::fs::write(out.join("templates.rs"), table + "]")?)
}

/// Only files are watched: running a template's tests changes its folders.
fn list(folder: &Path, prefix: &str, table: &mut String) -> Result<()> {
    for path in children(folder)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let inner = format!("{prefix}{name}");
        let is_hidden = name.starts_with('.') && name != ".gitignore";
        let is_litter = is_hidden || LITTER.contains(&name.as_str()) || name.ends_with(".wasm");
        if is_litter || inner.ends_with("/sdk/tests") {
            continue;
        }
        if path.is_dir() {
            list(&path, &format!("{inner}/"), table)?;
        } else {
            writeln!(table, "({inner:?}, include_str!({:?})),", watch(path))?;
        }
    }
    Ok(())
}
