//! The type `puppet`, which runs `puppet apply`.

use mortise_sdk::exec::{Command, Upload};
use mortise_sdk::{
    Finding, Json, Observed, Outcome, Request, ResourceType, Result, Wake, done, gone, json,
    pending,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::classes::{Classes, Data};
use crate::code::{self, Manifest, Origin, Part, Source};
use crate::drift::{self, Drift};
use crate::machine::{self, PRIVATE};
use crate::{names, report};

const HIERA_CONFIG: &str = "\
version: 5
hierarchy: [{ name: Mortise, datadir: ., path: data.json, data_hash: json_data }]
";

/// Puppet code, applied on a machine with no server.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Config {
    /// The main manifest: a file, or a folder of them.
    #[schemars(extend("x-path" = true))]
    manifest: Option<Manifest>,
    /// Folders that hold modules. The first to have a module wins.
    #[serde(default)]
    #[schemars(extend("x-path" = true))]
    modules: Vec<Source>,
    /// The classes to declare: a list of names, or a map from name to parameters.
    #[serde(default)]
    classes: Classes,
    /// Facts, beside the machine's own.
    #[serde(default)]
    facts: Data,
    /// Hiera data, which comes before any module's own.
    #[serde(default)]
    hiera: Data,
    /// Whether `plan` and `drift` run Puppet with `--noop`, to find what differs.
    #[serde(default, skip_serializing)]
    #[schemars(extend("default" = true))]
    drift: Drift,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {}

pub const PUPPET: ResourceType<Config, Outputs> = ResourceType::new("puppet", converge)
    .update(converge)
    .delete(forget)
    .read(read)
    .validate(validate)
    .examples(examples)
    .needs_machine();

impl Config {
    fn parts(&self) -> Vec<Part<'_>> {
        code::parts(self.manifest.as_ref(), &self.modules)
    }
}

fn validate(request: &Request<Config>) -> Result<Vec<Finding>> {
    let config = &request.config;
    let mut findings = config.classes.findings();
    findings.extend(names::facts(config.facts.keys()));
    findings.push(Finding::needs_sudo("Puppet"));
    if config.manifest.is_none() && config.classes.is_empty() && request.is_known("/classes") {
        let finding = Finding::error("nothing-to-apply", "Puppet is given nothing to apply");
        findings.push(finding.help("give a `manifest` or `classes`"));
    }
    for part in config.parts() {
        match part.origin {
            Origin::Git(git) => findings.extend(git.findings(&part.property)),
            Origin::Blueprint(path) if request.is_known(&part.property) => match part.uploads() {
                Ok(files) => findings.extend(misplaced(&part, path, &files)),
                Err(failure) => findings.push(Finding::of("missing-file", failure)),
            },
            _ => {}
        }
    }
    Ok(findings)
}

/// Puppet passes over each of these without a word.
fn misplaced(part: &Part, path: &str, files: &[Upload]) -> Option<Finding> {
    let has = |test: fn(&str) -> bool| files.iter().any(|it| test(&it.path[part.place.len()..]));
    let (fault, help) = if part.property == "/manifest" {
        let found = has(|within| within.is_empty() || within.ends_with(".pp"));
        (!found).then_some(("has no `.pp` file", "name a manifest, or a folder of them"))?
    } else {
        let found = has(|within| within.is_empty() || within == "/manifests/init.pp");
        found.then_some(("is not a folder of modules", "name the folder that a module is in"))?
    };
    Some(Finding::error("wrong-folder", format!("`{path}` {fault}")).help(help).at(&part.property))
}

fn converge(request: &Request<Config>) -> Outcome<Outputs> {
    let Some(exit) = command(request)?.spawn(&request.key)?.ended("the Puppet run")? else {
        return pending((), "Puppet", Wake::Job(request.key.clone()));
    };
    let root = exit.output("root").unwrap_or_default();
    report::converged(exit).map_err(|why| code::trace(&request.config.parts(), &root, why))?;
    done((), Outputs {})
}

fn command(request: &Request<Config>) -> Result<Command> {
    let config = &request.config;
    let run = format!("runs/{}", request.key);
    let mut command = machine::apply("converge").args([&run]);
    let modulepath = (0..config.modules.len()).map(|index| code::module_folder(index) + "\n");
    let mut private = vec![
        ("modulepath".to_owned(), modulepath.collect()),
        ("classes.json".into(), config.classes.as_classifier_answer().to_string()),
        ("facts/mortise.json".into(), json!(config.facts).to_string()),
        ("hiera.yaml".into(), HIERA_CONFIG.into()),
        ("data.json".into(), hiera_data(request).to_string()),
    ];
    let mut checkouts = Vec::new();
    for part in config.parts() {
        for Upload { path, content, mode } in part.uploads()? {
            command = command.upload(format!("{run}/{path}"), content, mode);
        }
        let Origin::Git(git) = part.origin else { continue };
        let (url, tag) = (git.url(), git.tag.clone());
        let earlier = checkouts.iter().position(|it| *it == (url.clone(), tag.clone()));
        let checkout = format!("git/{}", earlier.unwrap_or(checkouts.len()));
        if earlier.is_none() {
            checkouts.push((url.clone(), tag.clone()));
            private.extend(git.credentials().map(|line| (format!("{checkout}.credentials"), line)));
        }
        command = command.args([part.property, url, tag, checkout, git.path(), part.place]);
    }
    let upload = |command: Command, (path, text): (String, String)| {
        command.upload(format!("{run}/{path}"), text.into_bytes(), PRIVATE)
    };
    Ok(private.into_iter().fold(command, upload))
}

/// Hiera reads `%{...}` as an expression, which must not happen to a password.
fn hiera_data(request: &Request<Config>) -> Json {
    fn escape(value: &mut Json) {
        match value {
            Json::String(text) => *text = text.replace("%{", "%{literal('%')}{"),
            Json::Array(items) => items.iter_mut().for_each(escape),
            Json::Object(entries) => entries.values_mut().for_each(escape),
            _ => {}
        }
    }
    let mut data = json!({ "hiera": request.config.hiera });
    for place in &request.secret {
        data.pointer_mut(place).map(escape);
    }
    data["hiera"].take()
}

fn forget(_: &Request<Config>) -> Outcome<Outputs> {
    machine::succeeded("removing the Puppet code", machine::apply("forget").run()?)?;
    gone()
}

fn read(request: &Request<Config>) -> Result<Option<Observed<Outputs>>> {
    let config = &request.config;
    let mut found = Vec::new();
    if config.drift.is_wanted() {
        let exit = machine::apply("compare").run()?;
        if exit.output("gone").is_some() {
            return Ok(None);
        }
        let (parts, root) = (config.parts(), exit.output("root").unwrap_or_default());
        found.extend(report::differences(exit)?.iter().map(|it| code::shorten(&parts, &root, it)));
    }
    let found = drift::mask(request, &json!(config), found);
    Ok(Some(config.drift.record(Observed::new((), Outputs {}), found)))
}

fn examples() -> Vec<Json> {
    let manifest = json!({ "inline": "notify { \"${facts['greeting']}, world\": }" });
    ["hello", "goodbye"]
        .map(|it| json!({ "manifest": manifest, "facts": { "greeting": it } }))
        .into()
}
