//! Builds with cargo, for whichever WebAssembly target is installed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::Value;

use super::tool;
use crate::problem::{Problem, Result};

/// The first gives a component. The second gives a core module, which is then wrapped.
const TARGETS: [&str; 2] = ["wasm32-wasip2", "wasm32-unknown-unknown"];
const INSTALL: &str = "run `rustup target add wasm32-wasip2`; rustup comes from https://rustup.rs";

pub fn build(folder: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    let target = choose_target(folder, &mut cargo).ok_or_else(|| {
        Problem::unavailable("no Rust here can build for WebAssembly").help(INSTALL)
    })?;
    cargo.args(["build", "--release", "--lib", "--target", target]);
    cargo.args(["--message-format", "json-render-diagnostics"]);
    let messages = tool::run(cargo.current_dir(folder).stdout(Stdio::piped()), INSTALL)?;
    module_of(&folder.join("Cargo.toml"), &messages).ok_or_else(|| {
        Problem::invalid("cargo built no WebAssembly")
            .help("put `crate-type = [\"cdylib\"]` under `[lib]` in Cargo.toml")
    })
}

/// Prefers the user's own Rust, and otherwise points `cargo` at the one in Mortise's cache.
fn choose_target(folder: &Path, cargo: &mut Command) -> Option<&'static str> {
    let own = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    installed_target(folder, Path::new(&own)).or_else(|| {
        let bin = cached_toolchain()?;
        let target = installed_target(folder, &bin.join("rustc"))?;
        let path = env::var_os("PATH").unwrap_or_default();
        let path =
            env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&path))).ok()?;
        cargo.env("PATH", path).env("RUSTC", bin.join("rustc"));
        Some(target)
    })
}

/// Where `scripts/wasm-toolchain.sh` installs one.
fn cached_toolchain() -> Option<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
    Some(cache.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("mortise/rust-wasm/bin"))
}

fn installed_target(folder: &Path, rustc: &Path) -> Option<&'static str> {
    let has_library = |target: &str| {
        let mut ask = Command::new(rustc);
        // In the project, where a `rust-toolchain.toml` may choose another Rust.
        ask.args(["--print", "target-libdir", "--target", target]).current_dir(folder);
        let libraries = String::from_utf8(ask.output().ok()?.stdout).ok()?;
        let mut entries = fs::read_dir(libraries.trim_end()).ok()?.flatten();
        entries.find(|entry| entry.file_name().to_string_lossy().starts_with("libstd-"))
    };
    TARGETS.into_iter().find(|target| has_library(target).is_some())
}

/// Cargo says where it put the file, since settings can move its target folder.
fn module_of(manifest: &Path, messages: &[u8]) -> Option<PathBuf> {
    let messages = serde_json::Deserializer::from_slice(messages).into_iter::<Value>();
    messages
        .map_while(std::result::Result::ok)
        .filter(|message| message["manifest_path"].as_str().map(Path::new) == Some(manifest))
        .filter_map(|message| message["filenames"].as_array().cloned())
        .flatten()
        .find_map(|file| file.as_str().filter(|it| it.ends_with(".wasm")).map(PathBuf::from))
}
