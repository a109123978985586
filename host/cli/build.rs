//! Embeds the first-party plugins: those in `$MORTISE_COMPONENTS` if that is set, and otherwise
//! fresh builds of `plugins/`.

#[path = "build/templates.rs"]
mod templates;

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use sha2::{Digest, Sha256};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    match embed() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
            ExitCode::FAILURE
        }
    }
}

fn embed() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let repository = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    templates::embed(&repository, &out)?;
    println!("cargo::rerun-if-env-changed=MORTISE_COMPONENTS");
    let folder = match env::var_os("MORTISE_COMPONENTS").filter(|folder| !folder.is_empty()) {
        Some(folder) => watch(repository.join(folder)),
        None => build_plugins(&repository, out.join("components"))?,
    };

    let mut table = String::from("&[\n");
    for path in children(&folder)? {
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".wasm"));
        let Some(name) = name else { continue };
        // A copy, so that what is embedded is what was hashed even if the folder changes.
        let (component, copy) = (fs::read(&path)?, out.join(format!("{name}.wasm")));
        fs::write(&copy, &component)?;
        let digest = hex::encode(Sha256::digest(&component));
        let fields = format!("component: include_bytes!({copy:?}), digest: \"sha256:{digest}\"");
        writeln!(table, "Builtin {{ name: {name:?}, {fields} }},")?;
    }
    Ok(fs::write(out.join("builtins.rs"), table + "]")?)
}

fn build_plugins(repository: &Path, folder: PathBuf) -> Result<PathBuf> {
    watch(repository.join("wit"));
    for source in children(&repository.join("plugins"))? {
        if !source.ends_with("target") {
            watch(source);
        }
    }
    // A plugin that has been removed must not linger from the last build.
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir(&folder)?;
    // Cargo comes here last, and `cargo install` throws its work away if this fails. So that build
    // gets the WebAssembly target as `make` would, and any other says how to get it.
    let only_find = (env::var("PROFILE")? != "release").then_some(Path::new("--find"));
    run(repository, "scripts/wasm-toolchain.sh", only_find)?;
    run(repository, "scripts/build-plugins.sh", Some(&folder))?;
    Ok(folder)
}

fn run(repository: &Path, script: &str, argument: Option<&Path>) -> Result<()> {
    let mut command = Command::new(watch(repository.join(script)));
    let output = (command.args(argument).current_dir(repository).output())
        .map_err(|error| format!("cannot run {script}: {error}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{script} failed:\n{}", said.trim_end()).into());
    }
    Ok(())
}

fn watch(path: PathBuf) -> PathBuf {
    println!("cargo::rerun-if-changed={}", path.display());
    path
}

fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)
        .map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
