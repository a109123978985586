//! Builds with jco, around QuickJS: its components are an eighth of the size of those from jco's
//! default engine, and every host must compile them.

use std::path::{Path, PathBuf};

use super::tool;
use crate::problem::{Problem, Result};

pub const INSTALL: &str = "npm install";

/// What the host provides is left to it, and any other import that is not found stops the build.
const BUNDLING: &str = r#"export default {
  input: "src/component.js",
  external: /^(mortise|wasi):/,
  platform: "neutral",
  resolve: { mainFields: ["module", "main"] },
  transform: { target: "es2023" },
  onLog: (level, log, report) => report(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log),
};"#;

pub fn build(folder: &Path, scratch: &Path) -> Result<PathBuf> {
    let [config, bundle, component] =
        ["rolldown.config.mjs", "plugin.js", "component.wasm"].map(|name| scratch.join(name));
    let help = tool::advice(folder, INSTALL);
    let command = |program| tool::command(folder, "node_modules/.bin", program);

    // jco can bundle too, but then adds imports for Node.js to the project's WIT.
    std::fs::write(&config, BUNDLING).map_err(Problem::cannot("write", &config))?;
    tool::run(command("rolldown").arg("--config").arg(config).arg("--file").arg(&bundle), &help)?;

    let mut jco = command("jco");
    jco.arg("componentize").arg(bundle).args(["--wit", "wit", "--world-name", "sdk"]);
    jco.args(["--backend", "quickjs", "--backend-qjs-disable-async", "--out"]).arg(&component);
    tool::run(&mut jco, &help)?;
    Ok(component)
}
