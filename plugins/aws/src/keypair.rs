//! A key pair: a public key that EC2 knows by name.

use aws_sdk_ec2::operation::import_key_pair::builders::ImportKeyPairFluentBuilder;
use aws_sdk_ec2::primitives::Blob;
use aws_sdk_ec2::types::{Filter, KeyPairInfo, ResourceType as Kind, TagSpecification};
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::keypair::{Outputs, bare, examples};
use mortise_sdk::{Finding, Observed, ResourceType, Result, json};

use crate::config::{KeyPair, validate_key_pair};
use crate::ec2::{call, call_if_found, client, dry_run, lists, required, tagging};
use crate::tags;

type Request = mortise_sdk::Request<KeyPair, State>;

/// For dry runs, since only a step is given the deployment's key. Its body is all zeros.
const ANY_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

pub const KEYPAIR: ResourceType<KeyPair, Outputs, State> =
    ResourceType::new("keypair", |request| Attempt::run(request, |it| create(request, it)))
        .update(|request| Attempt::run(request, |it| update(request, it)))
        .delete(|request| Attempt::run(request, |it| delete(request, it)))
        .validate(validate_key_pair)
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable();

fn preflight(request: &Request) -> Result<Vec<Finding>> {
    Ok(Vec::from_iter(rehearse(&name(request), tagged(request)?, request.is_known("/aws"))?))
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    if attempt.state.id.is_some() || attempt.state.in_doubt {
        match find(request)? {
            Some(key) => return converge(request, attempt, &key),
            None if attempt.state.id.is_some() => return attempt.not_listed_yet(),
            // There is no need to wait out the lag: EC2 refuses a second key of the same name.
            None => {}
        }
    }
    let (name, key) = (name(request), request.config.portable.key(request)?);
    attempt.created(register(&name, &key, tagged(request)?))?;
    Ok(Turn::Wait(format!("EC2 to list {name}")))
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let key = find(request)?.ok_or_else(|| attempt.vanished())?;
    converge(request, attempt, &key)
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let Some(key) = find(request)? else { return Ok(attempt.gone_unless_new()) };
    remove(required(key.key_name(), "name")?)?;
    Ok(Turn::Gone)
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let by_name = request.import.as_deref().map(named).transpose()?.flatten();
    let Some(key) = by_name.map_or_else(|| find(request), |key| Ok(Some(key)))? else {
        return Ok(None);
    };
    let KeyPair { portable: config, aws } = &request.config;
    let outputs = outputs(&key)?;
    let actual = outputs.public_key.clone();
    let mut observed = Observed::new(State::of(required(key.key_pair_id(), "ID")?), outputs);
    if config.public_key.as_deref().is_some_and(|stated| bare(stated).as_ref() != Ok(&actual)) {
        observed.differs("public_key", actual);
    }
    if let Some(tags) = tagging::drift(request, &aws.tags, key.tags())? {
        observed.differs("aws", json!({ "tags": tags }));
    }
    Ok(Some(observed))
}

/// Gives the key pair's ID.
pub fn register(name: &str, key: &str, tags: TagSpecification) -> Result<String> {
    let answer = call("ImportKeyPair", import(name, key, tags).send())?;
    Ok(required(answer.key_pair_id(), "ID")?.into())
}

pub fn rehearse(name: &str, tags: TagSpecification, exact: bool) -> Result<Option<Finding>> {
    dry_run("ImportKeyPair", exact, import(name, ANY_KEY, tags).dry_run(true).send())
}

pub fn remove(name: &str) -> Result<()> {
    call_if_found("DeleteKeyPair", client().delete_key_pair().key_name(name).send()).map(drop)
}

pub fn named(name: &str) -> Result<Option<KeyPairInfo>> {
    describe(lists::exactly("key-name", name))
}

fn import(name: &str, key: &str, tags: TagSpecification) -> ImportKeyPairFluentBuilder {
    let import = client().import_key_pair().key_name(name).tag_specifications(tags);
    import.public_key_material(Blob::new(key))
}

fn find(request: &Request) -> Result<Option<KeyPairInfo>> {
    describe(lists::selector(request, "key-pair-id"))
}

/// This list has no pages.
fn describe(selector: Filter) -> Result<Option<KeyPairInfo>> {
    let describe = client().describe_key_pairs().filters(selector).include_public_key(true);
    Ok(call("DescribeKeyPairs", describe.send())?.key_pairs.and_then(|mut keys| keys.pop()))
}

fn converge(request: &Request, attempt: &mut Attempt, key: &KeyPairInfo) -> Result<Turn<Outputs>> {
    let id = required(key.key_pair_id(), "ID")?;
    attempt.saw(id);
    tagging::retag(request, &request.config.aws.tags, id, key.tags())?;
    Ok(Turn::Done(outputs(key)?))
}

fn name(request: &Request) -> String {
    tags::unique_name("mortise-", request)
}

fn tagged(request: &Request) -> Result<TagSpecification> {
    tagging::tagged(Kind::KeyPair, request, &request.config.aws.tags)
}

fn outputs(key: &KeyPairInfo) -> Result<Outputs> {
    Ok(Outputs {
        name: required(key.key_name(), "name")?.into(),
        // EC2 puts the key pair's name in place of the comment.
        public_key: bare(required(key.public_key(), "public key")?)?,
    })
}
