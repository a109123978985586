//! The type `package`.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use mortise_sdk::exec::{Command, Exit};
use mortise_sdk::{
    Failure, Finding, Json, Observed, Outcome, Request, ResourceType, Result, Wake, done, gone,
    json, packages, pending,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::claim;

const PROGRAM: &str = include_str!("package.sh");
/// Where the machine keeps which resources want which packages.
const LEDGER: &str = "/var/lib/mortise/packages";

/// Packages that are installed on a machine, by apt or dnf.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// Each is `NAME` or `NAME=VERSION`. A version may end in `*`.
    #[schemars(length(min = 1))]
    names: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The version that is installed of each, by name.
    versions: BTreeMap<String, String>,
}

pub const PACKAGE: ResourceType<Config, Outputs> = ResourceType::new("package", apply)
    .update(apply)
    .delete(delete)
    .read(read)
    .validate(validate)
    .examples(examples)
    .needs_machine();

fn validate(request: &Request<Config>) -> Result<Vec<Finding>> {
    let findings = mistakes(request).map(|failure| Finding::of("bad-package", failure));
    Ok(findings.chain([Finding::needs_sudo("the package manager")]).collect())
}

fn apply(request: &Request<Config>) -> Outcome<Outputs> {
    if let Some(failure) = mistakes(request).next() {
        return Err(failure);
    }
    let (names, title) = (&request.config.names, "the installation");
    let job = manager("apply", request).args(names).spawn(&request.key)?;
    let Some(exit) = job.ended(title)? else {
        return pending((), "the package manager", Wake::Job(request.key.clone()));
    };
    if exit.status != 0 {
        return Err(packages::failure(title, &exit).at("/names"));
    }
    if let Some(index) = names.iter().position(|wanted| is_unmet(wanted, &exit)) {
        let message = format!("the package manager succeeded, and `{}` is not there", names[index]);
        let failure = Failure::fatal(message).hint("write the name and version as it lists them");
        return Err(exit.explain(failure.at(format!("/names/{index}"))));
    }
    done((), outputs(names, &exit))
}

fn delete(request: &Request<Config>) -> Outcome<Outputs> {
    // A job that has ended has removed the claim, and one that has failed has not.
    if !claim::exists()? {
        return gone();
    }
    let title = "the removal";
    match manager("delete", request).spawn(&request.key)?.ended(title)? {
        Some(exit) => exit.success(title).and_then(|_| gone()),
        None => pending((), "the package manager", Wake::Job(request.key.clone())),
    }
}

fn read(request: &Request<Config>) -> Result<Option<Observed<Outputs>>> {
    let names = &request.config.names;
    let query = claim::program(PROGRAM).args(["read", &request.id]).args(names);
    let Some(exit) = claim::read(query, "listing the packages")? else { return Ok(None) };
    let mut observed = Observed::new((), outputs(names, &exit));
    if names.iter().any(|wanted| is_unmet(wanted, &exit)) {
        let as_installed = |wanted: &String| match version(wanted, &exit) {
            Some(other) if is_unmet(wanted, &exit) => Some(format!("{}={other}", name(wanted))),
            found => found.map(|_| wanted.clone()),
        };
        observed.differs("names", names.iter().filter_map(as_installed).collect::<Json>());
    }
    Ok(Some(observed))
}

fn manager(action: &str, request: &Request<Config>) -> Command {
    let program = claim::program([packages::SHELL, PROGRAM].concat());
    program.env("LEDGER", LEDGER).args([action, &request.id]).sudo(true)
}

fn name(wanted: &str) -> &str {
    wanted.split_once('=').map_or(wanted, |(name, _)| name)
}

fn version(wanted: &str, exit: &Exit) -> Option<String> {
    exit.output(&format!("version {}", name(wanted)))
}

fn is_unmet(wanted: &str, exit: &Exit) -> bool {
    exit.output(&format!("unmet {wanted}")).is_some()
}

fn outputs(names: &[String], exit: &Exit) -> Outputs {
    let entry = |wanted: &String| Some((name(wanted).to_owned(), version(wanted, exit)?));
    Outputs { versions: names.iter().filter_map(entry).collect() }
}

fn mistakes(request: &Request<Config>) -> impl Iterator<Item = Failure> {
    let mut seen = BTreeSet::new();
    request.config.names.iter().enumerate().filter_map(move |(index, wanted)| {
        let failure = if !is_well_formed(wanted) {
            Failure::invalid(format!("{wanted:?} does not name a package"))
                .hint("write one package in each item, as `NAME` or `NAME=VERSION`")
        } else if !seen.insert(name(wanted)) {
            Failure::invalid(format!("`{}` is listed twice", name(wanted))).hint("remove one")
        } else {
            return None;
        };
        Some(failure.at(format!("/names/{index}")))
    })
}

/// Nothing else may pass: apt and dnf would take it for an option, a path, a pattern or, with a
/// `-` at the end, an order to remove.
fn is_well_formed(wanted: &str) -> bool {
    let is_word = |text: &str, signs: &str| {
        text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
    };
    let is_version = |text: &str| is_word(text.strip_suffix('*').unwrap_or(text), "+-._:~^");
    is_word(name(wanted), "+-._:")
        && !wanted.ends_with('-')
        && wanted.split_once('=').is_none_or(|(_, version)| is_version(version))
}

fn examples() -> Vec<Json> {
    vec![json!({ "names": ["hello"] }), json!({ "names": ["hello=2.*", "curl"] })]
}
