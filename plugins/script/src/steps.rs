//! Runs each step's script as a detached job.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use mortise_sdk::env::Scalar;
use mortise_sdk::exec::{Command, Upload};
use mortise_sdk::text::{self, Text};
use mortise_sdk::{
    Arguments, Failure, Json, Metrics, Outcome, Request, ResourceType, Result, Step, Wake, done,
    json, keep, log, pending, pointer,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::{Config, variable};
use crate::source::Source;
use crate::validate::validate;

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The `key=value` lines that the scripts wrote to the file that `MORTISE_OUTPUTS` names.
    outputs: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    outputs: BTreeMap<String, String>,
    /// A hash of the `files` that are on the machine. They are sent again only when it changes,
    /// so that one script's edits to them are there for the next.
    placed: Option<String>,
    /// It came all the way up. Until then a `stop` or `delete` script may find nothing to work
    /// on, and its failure must not keep the resource from being removed.
    complete: bool,
}

pub const SCRIPT: ResourceType<Config, Outputs, State> =
    ResourceType::new("script", |request| run(Step::Create, request))
        .configure(|request| run(Step::Configure, request))
        .start(|request| run(Step::Start, request))
        .stop(|request| run(Step::Stop, request))
        .update(|request| run(Step::Update, request))
        .delete(|request| run(Step::Delete, request))
        .actions(&[], act)
        .metrics(metrics)
        .validate(validate)
        .examples(examples)
        .needs_machine()
        .delete_first();

fn run(step: Step, request: &Request<Config, State>) -> Outcome<Outputs, State> {
    let config = &request.config;
    let mut state = request.state.clone().unwrap_or_default();
    let going_down = matches!(step, Step::Stop | Step::Delete);

    if let Some(script) = config.script(step) {
        state.complete &= going_down;
        let title = title(step.as_str(), script);
        let job = command(&format!("/{}", step.as_str()), script, config, &mut state)?
            .spawn(&request.key)?;
        let Some(ended) = job.ended(&title).transpose() else {
            let why = format!("the {} script", step.as_str());
            return pending(state, why, Wake::Job(request.key.clone()));
        };
        match ended.and_then(|exit| exit.success(&title)) {
            Ok(exit) => merge_outputs(&exit.outputs, &mut state.outputs),
            Err(failure) if going_down && !state.complete => {
                log(format!("{failure}; going on, since the resource never came up"));
            }
            Err(failure) => return Err(failure.at(format!("/{}", step.as_str())).keeping(&state)),
        }
    } else if matches!(step, Step::Create | Step::Update)
        && [Step::Configure, Step::Start].iter().all(|later| config.script(*later).is_none())
    {
        place_files(config, &mut state)?;
    }

    state.complete |= step == Step::Start;
    let outputs = Outputs { outputs: state.outputs.clone() };
    done(state, outputs)
}

/// It leaves the outputs alone, since nothing that uses them is part of its run.
fn act(
    request: &Request<Config, State>,
    name: &str,
    arguments: &Arguments,
) -> Outcome<Outputs, State> {
    let (config, mut state, property) =
        (&request.config, request.state()?.clone(), pointer("/actions", name));
    let script = config
        .actions
        .get(name)
        .ok_or_else(|| Failure::invalid(format!("there is no action `{name}`")))?;
    let mut command = command(&property, script, config, &mut state)?;
    for (name, value) in arguments {
        command.environment.push(variable(name, &Scalar::Text(value.clone()))?);
    }
    let title = title(name, script);
    let Some(exit) = command.spawn(&request.key)?.ended(&title)? else {
        return pending(state, format!("the {name} script"), Wake::Job(request.key.clone()));
    };
    exit.success(&title).map_err(|failure| failure.at(property))?;
    keep(state)
}

fn metrics(request: &Request<Config, State>) -> Result<Option<Metrics>> {
    let Some(script) = &request.config.metrics else { return Ok(None) };
    let command = command("/metrics", script, &request.config, &mut request.state()?.clone())?;
    let printed = command.run()?.success(&title("metrics", script))?.stdout;
    let metric = |(line, number): (&str, u32)| {
        let parsed = line
            .split_once('=')
            .and_then(|(name, value)| Some((name.trim().to_owned(), value.trim().parse().ok()?)));
        let wrong = || {
            Failure::fatal(format!(
                "line {number} of what the metrics script prints is not `name=number`"
            ))
        };
        parsed.filter(|(_, value): &(_, f64)| value.is_finite()).ok_or_else(wrong)
    };
    let printed = String::from_utf8_lossy(&printed);
    printed
        .lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty())
        .map(metric)
        .collect::<Result<_>>()
        .map(Some)
}

fn command(property: &str, script: &Text, config: &Config, state: &mut State) -> Result<Command> {
    let script = Source::of_script(property, script)?.into_upload();
    // Naming the interpreter works where the folder is mounted `noexec`.
    let mut arguments = text::interpreter(&script.content);
    arguments.push(format!("./{}", script.path));
    let mut uploads = files_to_send(config, state)?;
    uploads.retain(|file| file.path != script.path);
    uploads.push(script);
    let environment = config.environment().collect::<Result<_>>()?;
    Ok(Command { arguments, environment, uploads, sudo: config.sudo })
}

/// For when no script will take the files along.
fn place_files(config: &Config, state: &mut State) -> Result<()> {
    let uploads = files_to_send(config, state)?;
    if uploads.is_empty() {
        return Ok(());
    }
    let exit = Command { uploads, sudo: config.sudo, ..Command::new(["true"]) }.run()?;
    exit.success("the upload").map(drop).map_err(|failure| failure.at("/files"))
}

/// Those of `files`, unless the machine has them already. The state then counts them as placed.
fn files_to_send(config: &Config, state: &mut State) -> Result<Vec<Upload>> {
    let mut files = BTreeMap::new();
    for (index, path) in config.files.iter().enumerate() {
        files.extend(Source::of_entry(index, path)?.into_iter().map(|it| (it.path.clone(), it)));
    }
    let mut hasher = DefaultHasher::new();
    files.iter().for_each(|(path, file)| (path, &file.content).hash(&mut hasher));
    let hash = format!("{:016x}", hasher.finish());
    if state.placed.as_ref() == Some(&hash) {
        return Ok(Vec::new());
    }
    state.placed = Some(hash);
    Ok(files.into_values().map(Source::into_upload).collect())
}

fn merge_outputs(written: &[u8], outputs: &mut BTreeMap<String, String>) {
    for (line, number) in String::from_utf8_lossy(written).lines().zip(1..) {
        match line.split_once('=') {
            Some((key, value)) if !key.trim().is_empty() => {
                outputs.insert(key.trim().to_owned(), value.to_owned());
            }
            _ if line.trim().is_empty() => {}
            _ => log(format!("line {number} of $MORTISE_OUTPUTS is not `key=value`: skipped")),
        }
    }
}

fn title(name: &str, script: &Text) -> String {
    match script {
        Text::File(path) => format!("the {name} script `{path}`"),
        Text::Inline { .. } => format!("the {name} script"),
    }
}

fn examples() -> Vec<Json> {
    let start = json!({ "inline": r#"echo "greeting=$GREETING" >> "$MORTISE_OUTPUTS""# });
    ["hello", "goodbye"].map(|word| json!({ "start": start, "env": { "GREETING": word } })).into()
}
