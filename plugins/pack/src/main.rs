//! Turns core WebAssembly modules into components: `mortise-pack MODULE COMPONENT ...`.

use std::path::{Path, PathBuf};
use std::{env, fs, process};

use anyhow::{Context, Result, bail};
use wit_component::ComponentEncoder;

fn main() -> Result<()> {
    let paths: Vec<PathBuf> = env::args_os().skip(1).map(Into::into).collect();
    let (pairs @ [_, ..], []) = paths.as_chunks() else {
        bail!("usage: mortise-pack MODULE COMPONENT [MODULE COMPONENT]...");
    };
    for [module, component] in pairs {
        pack(module, component).with_context(|| format!("cannot pack {}", module.display()))?;
    }
    Ok(())
}

fn pack(module: &Path, component: &Path) -> Result<()> {
    let bytes = ComponentEncoder::default().module(&fs::read(module)?)?.validate(true).encode()?;
    // Nobody must find half a component under the final name.
    let partial = component.with_extension(format!("{}.partial", process::id()));
    fs::write(&partial, bytes)?;
    Ok(fs::rename(partial, component)?)
}
