//! Builds with componentize-py.

use std::path::{Path, PathBuf};

use super::tool;
use crate::problem::Result;

pub const INSTALL: &str = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt";

pub fn build(folder: &Path, scratch: &Path) -> Result<PathBuf> {
    let component = scratch.join("component.wasm");
    let mut command = tool::command(folder, ".venv/bin", "componentize-py");
    command.args(["--quiet", "--wit-path", "wit", "--world", "sdk", "componentize", "component"]);
    // With no `sdk/`, the SDK is a package in the environment like any other.
    for sources in ["src", "sdk/src"].into_iter().filter(|it| folder.join(it).is_dir()) {
        command.args(["--python-path", sources]);
    }
    if folder.join(".venv").is_dir() {
        command.env("VIRTUAL_ENV", folder.join(".venv"));
    }
    tool::run(command.arg("--output").arg(&component), &tool::advice(folder, INSTALL))?;
    Ok(component)
}
