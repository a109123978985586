//! Lists the console's built files, if there are any, for `console.rs` to embed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let repository = variable("CARGO_MANIFEST_DIR").join("../..");
    let dist = repository.join("web/dist");
    // As under `cargo install`. An unoptimised build may do without, and so without Node.js.
    if variable("PROFILE") == Path::new("release") && !dist.join("index.html").exists() {
        let built = Command::new(repository.join("scripts/build-console.sh")).output()?;
        if !built.status.success() {
            let said = String::from_utf8_lossy(&built.stderr);
            said.lines().for_each(|line| println!("cargo::error={line}"));
            return Err(io::Error::other("the console could not be built"));
        }
    }
    println!("cargo::rerun-if-changed={}", dist.display());

    let mut files = Vec::new();
    // Cargo takes a missing path for a changed one, and would rebuild this crate every time.
    if fs::create_dir_all(&dist).is_ok() {
        list(&dist, "", &mut files)?;
    }
    files.sort();
    fs::write(variable("OUT_DIR").join("console_files.rs"), format!("&[{}]", files.concat()))
}

fn list(folder: &Path, url: &str, files: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, url) = (entry.path(), format!("{url}/{}", entry.file_name().display()));
        if path.is_dir() {
            list(&path, &url, files)?;
        } else {
            files.push(format!("({url:?}, include_bytes!({path:?})),"));
        }
    }
    Ok(())
}
