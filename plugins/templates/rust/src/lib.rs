//! The type `file`.

#[cfg(test)]
mod tests;

use mortise_sdk::exec::{Command, Exit, Upload};
use mortise_sdk::{Failure, Observed, Outcome, Request, ResourceType, Result, done, gone, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A text file on a machine.
#[derive(Deserialize, JsonSchema)]
struct Config {
    /// Where it goes. A relative path starts in the resource's own folder.
    #[schemars(length(min = 1), extend("x-effect" = "replace"))]
    path: String,
    /// What it holds.
    #[schemars(extend("x-alters" = []))]
    content: String,
}

#[derive(Serialize, JsonSchema)]
struct Outputs {
    /// Its absolute path.
    location: String,
}

const FILE: ResourceType<Config, Outputs> = ResourceType::new("file", write)
    .update(write)
    .delete(delete)
    .read(read)
    .needs_machine()
    .delete_first()
    .examples(|| {
        vec![
            json!({ "path": "motd.txt", "content": "Hello\n" }),
            json!({ "path": "motd.txt", "content": "Goodbye\n" }),
        ]
    });

mortise_sdk::export! {
    name: "my-plugin",
    types: [FILE],
    capabilities: { exec: true, exec_while_planning: true },
}

/// Writing twice leaves the same file, so this may be cut off and called again.
fn write(request: &Request<Config>) -> Outcome<Outputs> {
    let Config { path, content } = &request.config;
    let upload = Upload { path: ".content".into(), content: content.clone().into(), mode: 0o600 };
    let script = r#"cat .content >"$1" && realpath -- "$1" >"$MORTISE_OUTPUTS""#;
    let exit = shell(script, path, vec![upload])?;
    done((), outputs(&exit))
}

fn delete(request: &Request<Config>) -> Outcome<Outputs> {
    shell(r#"rm -f -- "$1""#, &request.config.path, Vec::new())?;
    gone()
}

fn read(request: &Request<Config>) -> Result<Option<Observed<Outputs>>> {
    let script = r#"[ ! -f "$1" ] || { cat -- "$1" && realpath -- "$1" >"$MORTISE_OUTPUTS"; }"#;
    let exit = shell(script, &request.config.path, Vec::new())?;
    if exit.outputs.is_empty() {
        return Ok(None);
    }
    let mut observed = Observed::new((), outputs(&exit));
    if exit.stdout != request.config.content.as_bytes() {
        observed.differs("content", String::from_utf8_lossy(&exit.stdout));
    }
    Ok(Some(observed))
}

fn outputs(exit: &Exit) -> Outputs {
    let location = String::from_utf8_lossy(&exit.outputs).trim_end().to_owned();
    Outputs { location }
}

/// The path is an argument, so the shell never reads it as code.
fn shell(script: &str, path: &str, uploads: Vec<Upload>) -> Result<Exit> {
    let exit = Command { uploads, ..Command::new(["sh", "-c", script, "sh", path]) }.run()?;
    if exit.status != 0 {
        return Err(Failure::fatal(format!("the machine refused `{path}`"))
            .detail(String::from_utf8_lossy(&exit.stderr))
            .hint("its folder must exist, and the login must be allowed to write there")
            .at("/path"));
    }
    Ok(exit)
}
