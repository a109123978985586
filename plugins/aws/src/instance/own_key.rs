//! The key pair that an instance makes of the deployment's key, when it is given none.

use aws_sdk_ec2::types::{Instance, ResourceType as Kind, TagSpecification};
use mortise_sdk::portable::keypair::bare;
use mortise_sdk::{FailureKind, Finding, Result};

use super::Request;
use crate::ec2::{required, tagging};
use crate::keypair;
use crate::settings::Settings;

/// No `keypair` has a name that starts so. An instance that is imported again keeps its key pair.
const PREFIX: &str = "mortise.instance-";

/// Gives its name.
pub fn register(request: &Request) -> Result<String> {
    let name = name(request);
    match keypair::register(&name, &bare(&request.public_key)?, tagged(request)?) {
        Err(failure) if !failure.message.contains("InvalidKeyPair.Duplicate") => Err(failure),
        _ => Ok(name),
    }
}

pub fn rehearse(request: &Request) -> Result<Option<Finding>> {
    keypair::rehearse(&name(request), tagged(request)?, request.is_known("/tags"))
}

pub fn retag(request: &Request, instance: &Instance) -> Result<()> {
    let Some(name) = of(request, instance) else { return Ok(()) };
    let Some(key) = keypair::named(name)? else { return Ok(()) };
    let id = required(key.key_pair_id(), "ID")?;
    tagging::retag(request, &request.config.portable.tags, id, key.tags())
}

/// `instance` is none if it never was, or EC2 has forgotten it.
pub fn remove(request: &Request, instance: Option<&Instance>) -> Result<()> {
    if let Some(instance) = instance {
        return of(request, instance).map_or(Ok(()), keypair::remove);
    }
    if request.config.portable.key.is_some() {
        return Ok(());
    }
    // The target may have got its `key_name` since. If it always had, nothing needed this right.
    let has_key_name = request.target.settings::<Settings>()?.key_name.is_some();
    match keypair::remove(&name(request)) {
        Err(failure) if failure.kind == FailureKind::Denied && has_key_name => Ok(()),
        removed => removed,
    }
}

fn of<'a>(request: &Request, instance: &'a Instance) -> Option<&'a str> {
    let key = instance.key_name().filter(|name| name.starts_with(PREFIX));
    key.filter(|_| request.config.portable.key.is_none())
}

/// Of the ID alone, so that it is the same after the resource is renamed.
fn name(request: &Request) -> String {
    format!("{PREFIX}{}", request.id)
}

fn tagged(request: &Request) -> Result<TagSpecification> {
    tagging::tagged(Kind::KeyPair, request, &request.config.portable.tags)
}
