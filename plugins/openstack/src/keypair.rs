//! A key pair. Its name is its mark, and Nova refuses a second of the same name.

use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::keypair::{self, Outputs, bare, examples};
use mortise_sdk::{FailureKind, Finding, Observed, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::Service::Nova;
use crate::api::if_found;
use crate::checks::NoExtras;
use crate::{names, quota, steps};

/// A Nova key pair, which belongs to the user and not to the project.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    #[serde(flatten)]
    portable: keypair::Config,
    /// Settings that only the `openstack` provider reads. There are none for this type.
    #[serde(default, rename = "openstack")]
    #[schemars(extend("x-effect" = "none"))]
    _openstack: NoExtras,
}

#[derive(Deserialize)]
struct KeyPair {
    name: String,
    public_key: String,
}

type Request = steps::Request<Config>;

pub const KEYPAIR: ResourceType<Config, Outputs, State> =
    ResourceType::new("keypair", |request| steps::run(request, create))
        .delete(|request| steps::run(request, delete))
        .validate(|request| Ok(request.config.portable.findings()))
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable();

fn preflight(_: &Request) -> Result<Vec<Finding>> {
    quota::key_pairs(all()?.len() as u64)
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let (name, public_key) = (name(request), request.config.portable.key(request)?);
    register(request, &name, &public_key)?;
    attempt.saw(&name);
    Ok(Turn::Done(Outputs { name, public_key }))
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let name = name(request);
    if attempt.state.seen || get(&name)?.is_some() {
        attempt.saw(&name);
        unregister(&name)?;
    }
    Ok(attempt.gone_unless_new())
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(pair) = get(&name(request))? else { return Ok(None) };
    let public_key = bare(&pair.public_key).unwrap_or(pair.public_key);
    let outputs = Outputs { name: pair.name.clone(), public_key: public_key.clone() };
    let mut observed = Observed::new(State::of(&pair.name), outputs);
    let stated = request.config.portable.public_key.as_ref();
    if stated.is_some_and(|line| bare(line).ok().as_ref() != Some(&public_key)) {
        observed.differs("public_key", public_key);
    }
    Ok(Some(observed))
}

fn name(request: &Request) -> String {
    let recorded = request.import.clone().or_else(|| request.state.as_ref()?.id.clone());
    recorded.unwrap_or_else(|| format!("mortise-{}", request.id))
}

fn get(name: &str) -> Result<Option<KeyPair>> {
    if_found(Nova.get(&["os-keypairs", name]).one("keypair"))
}

/// Before version 2.35, this list has no pages.
fn all() -> Result<Vec<KeyPair>> {
    #[derive(Deserialize)]
    struct Listed {
        keypair: KeyPair,
    }
    let all: Vec<Listed> = Nova.get(&["os-keypairs"]).one("keypairs")?;
    Ok(all.into_iter().map(|it| it.keypair).collect())
}

/// Gives its public key.
pub fn expect(name: &str) -> Result<String> {
    let all = all()?;
    match all.iter().find(|it| it.name == name) {
        Some(pair) => Ok(pair.public_key.clone()),
        None => Err(names::unknown("key pair", name, all.into_iter().map(|it| it.name))),
    }
}

/// Succeeds if an earlier call did it.
pub fn register<C>(request: &steps::Request<C>, name: &str, public_key: &str) -> Result<()> {
    // Nova counts the quota before it looks at the name, so the last that fits would be refused.
    if !steps::is_first(request) && get(name)?.is_some() {
        return Ok(());
    }
    let pair = json!({ "keypair": { "name": name, "public_key": public_key } });
    match Nova.post(&["os-keypairs"], pair).send() {
        Err(failure) if failure.kind == FailureKind::Conflict && get(name)?.is_some() => Ok(()),
        answer => answer,
    }
}

pub fn unregister(name: &str) -> Result<()> {
    Nova.delete(&["os-keypairs", name])
}
