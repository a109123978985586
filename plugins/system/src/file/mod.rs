//! The type `file`.

mod config;
mod content;
mod template;
#[cfg(test)]
mod tests;

use mortise_sdk::exec::{Command, Exit};
use mortise_sdk::{
    Failure, Finding, Json, Observed, Outcome, Request, ResourceType, Result, done, gone, json,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use self::config::{Config, Word};
use crate::claim;

const UPLOAD: &str = ".mortise-content";
/// What drift shows as the `content`. The real one stays on the machine, since it may be secret.
const EDITED: &str = "(edited on the machine)";
const REMOVED: &str = "(removed from the machine)";

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The absolute path.
    path: String,
    /// Changes whenever new content is written or drift in it is repaired, and tells nothing of it.
    stamp: String,
}

/// The file as it was last written.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    path: String,
    stamp: String,
    digest: String,
    uid: Option<String>,
    gid: Option<String>,
}

impl State {
    fn outputs(&self) -> Outputs {
        Outputs { path: self.path.clone(), stamp: self.stamp.clone() }
    }
}

pub const FILE: ResourceType<Config, Outputs, State> = ResourceType::new("file", write)
    .update(write)
    .delete(delete)
    .read(read)
    .validate(validate)
    .examples(examples)
    .needs_machine()
    .delete_first();

fn validate(request: &Request<Config, State>) -> Result<Vec<Finding>> {
    let mistakes = request.config.mistakes().map(|(code, failure)| Finding::of(code, failure));
    Ok(mistakes.chain(content::findings(request)).collect())
}

fn write(request: &Request<Config, State>) -> Outcome<Outputs, State> {
    let config = &request.config;
    if let Some((_, failure)) = config.mistakes().next() {
        return Err(failure);
    }
    let bytes = content::bytes(request)?;
    let digest = sha256(&bytes);
    let word = |word: &Option<Word>| word.as_ref().map(Word::to_string).unwrap_or_default();
    let exit = program("write", config)
        .upload(UPLOAD, bytes, 0o600)
        .args([UPLOAD.into(), config.mode()?.map(octal).unwrap_or_default()])
        .args([word(&config.owner), word(&config.group)])
        .args([if content::is_secret(request) { "private" } else { "" }])
        .run()?;
    let exit = succeeded(exit, "written", config)?;

    let has_drifted = matches!(request.previous["content"].as_str(), Some(EDITED | REMOVED));
    let stamp = match &request.state {
        Some(state) if state.digest == digest && !has_drifted => state.stamp.clone(),
        _ => sha256(request.key.as_bytes())[..16].to_owned(),
    };
    let path = exit.output("path").unwrap_or_default();
    let state = State { path, stamp, digest, uid: exit.output("uid"), gid: exit.output("gid") };
    let outputs = state.outputs();
    done(state, outputs)
}

fn delete(request: &Request<Config, State>) -> Outcome<Outputs, State> {
    if claim::exists()? {
        succeeded(program("delete", &request.config).run()?, "removed", &request.config)?;
    }
    gone()
}

fn read(request: &Request<Config, State>) -> Result<Option<Observed<Outputs, State>>> {
    let config = &request.config;
    let Some(exit) = claim::read(program("read", config), "reading the file")? else {
        return Ok(None);
    };
    let state = request.state.clone().unwrap_or_default();
    let mut observed = Observed::new(state.clone(), state.outputs());
    let Some(digest) = exit.output("digest") else {
        observed.differs("content", REMOVED);
        return Ok(Some(observed));
    };
    if digest != state.digest {
        observed.differs("content", EDITED);
    }
    let mode = u32::from_str_radix(&exit.output("mode").unwrap_or_default(), 8)?;
    if config.mode()?.is_some_and(|wanted| wanted != mode) {
        observed.differs("mode", octal(mode));
    }
    // By ID, since one account may have several names.
    for (property, wanted, id, written) in
        [("owner", &config.owner, "uid", &state.uid), ("group", &config.group, "gid", &state.gid)]
    {
        let id = exit.output(id);
        if wanted.is_some() && id != *written {
            observed.differs(property, exit.output(property).filter(|it| it != "UNKNOWN").or(id));
        }
    }
    Ok(Some(observed))
}

fn program(action: &str, config: &Config) -> Command {
    claim::program(include_str!("file.sh")).args([action, &config.path]).sudo(config.sudo)
}

fn succeeded(exit: Exit, verb: &str, config: &Config) -> Result<Exit> {
    let path = &config.path;
    let Some(fault) = exit.output("fault") else { return exit.success("the file's program") };
    let failure = match fault.as_str() {
        "kind" => Failure::fatal(format!("`{path}` is a folder or a special file"))
            .hint("move it away, or choose another path")
            .at("/path"),
        "path" => Failure::fatal(format!("`{path}` could not be {verb}")).at("/path"),
        account => Failure::fatal(format!("the {account} of `{path}` could not be set"))
            .hint("if another resource makes the account, name that in `after`")
            .at(format!("/{account}")),
    };
    let is_refusal =
        |line: &String| line.contains("Permission denied") || line.contains("not permitted");
    let needs_root = !config.sudo && exit.lines().iter().any(is_refusal);
    Err(exit.explain(if needs_root { failure.hint("set `sudo: true`") } else { failure }))
}

fn octal(mode: u32) -> String {
    format!("{mode:04o}")
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn examples() -> Vec<Json> {
    let template = json!({ "inline": "port = {{ port }}\n" });
    vec![
        json!({ "path": "app.conf", "content": "port = 80\n" }),
        json!({ "path": "app.conf", "content": "port = 80\n", "mode": "0600" }),
        json!({ "path": "app.conf", "template": template, "vars": { "port": 8080 } }),
        json!({ "path": "conf.d/app.conf", "content": "" }),
    ]
}
