//! Calls to EC2: errors as failures, whole lists, and tags.

pub mod images;
pub mod rules;
mod transport;

use std::error::Error;

use aws_sdk_ec2::Client;
use aws_sdk_ec2::error::{DisplayErrorContext, ProvideErrorMetadata, SdkError};
use aws_sdk_ec2::types::{Filter, Instance, ResourceType, SecurityGroup, Tag, TagSpecification};
use mortise_sdk::portable::Tags;
use mortise_sdk::{CloudAccess, Failure, FailureKind, Request, Result};

use crate::state::State;
use crate::{errors, tags};

pub const ACCESS: CloudAccess = CloudAccess {
    cloud: "aws",
    service: "ec2",
    read: &[
        "DescribeAddresses",
        "DescribeImages",
        "DescribeInstanceAttribute",
        "DescribeInstances",
        "DescribeSecurityGroups",
    ],
    write: &[
        "AllocateAddress",
        "AssociateAddress",
        "AuthorizeSecurityGroupEgress",
        "AuthorizeSecurityGroupIngress",
        "CreateSecurityGroup",
        "CreateTags",
        "DeleteSecurityGroup",
        "DeleteTags",
        "DisassociateAddress",
        "ModifyInstanceAttribute",
        "ReleaseAddress",
        "RevokeSecurityGroupEgress",
        "RevokeSecurityGroupIngress",
        "RunInstances",
        "StartInstances",
        "StopInstances",
        "TerminateInstances",
    ],
};

pub fn client() -> Client {
    thread_local!(static CLIENT: Client = transport::client());
    CLIENT.with(Client::clone)
}

/// Waits for the answer to `action`.
pub fn call<T, E: ProvideErrorMetadata + Error + 'static>(
    action: &str,
    sending: impl Future<Output = Result<T, SdkError<E>>>,
) -> Result<T> {
    transport::block_on(sending).map_err(|error| failure(action, &error))
}

/// As [`call`], with none if EC2 says that what the call names does not exist.
pub fn call_if_found<T, E: ProvideErrorMetadata + Error + 'static>(
    action: &str,
    sending: impl Future<Output = Result<T, SdkError<E>>>,
) -> Result<Option<T>> {
    match call(action, sending) {
        Err(failure) if failure.kind == FailureKind::NotFound => Ok(None),
        answer => answer.map(Some),
    }
}

fn failure<E: ProvideErrorMetadata + Error + 'static>(
    action: &str,
    error: &SdkError<E>,
) -> Failure {
    let mut causes = std::iter::successors(error.source(), |cause| (*cause).source());
    if let Some(transport::Unsent(failure)) = causes.find_map(|cause| cause.downcast_ref()) {
        return failure.clone();
    }
    match (error.raw_response().map(|response| response.status().as_u16()), error.code()) {
        (Some(status), Some(code)) => {
            errors::failure(action, status, code, error.message().unwrap_or_default())
        }
        (Some(200..300), None) => {
            Failure::transient(format!("the answer to {action} is unreadable"))
                .hint("check that the target's endpoint is EC2's")
        }
        (Some(status), None) => {
            errors::failure(action, status, &format!("HTTP {status}"), "it gave no reason")
        }
        (None, _) => {
            Failure::fatal(format!("{action} was not sent: {}", DisplayErrorContext(error)))
        }
    }
}

/// A field that EC2 always fills in.
pub fn required<'a>(value: Option<&'a str>, what: &str) -> Result<&'a str> {
    value.ok_or_else(|| Failure::transient(format!("EC2's answer has no {what}")))
}

/// All the items of a list. A page may be empty and still not be the last.
fn pages<T>(
    mut page: impl FnMut(Option<String>) -> Result<(Option<Vec<T>>, Option<String>)>,
) -> Result<Vec<T>> {
    let (mut items, mut token) = (Vec::new(), None);
    loop {
        let (more, next) = page(token)?;
        items.extend(more.into_iter().flatten());
        token = next.filter(|token| !token.is_empty());
        if token.is_none() {
            return Ok(items);
        }
    }
}

pub fn filter(name: &str, value: &str) -> Filter {
    Filter::builder().name(name).values(value).build()
}

pub fn by_tag<C>(request: &Request<C, State>) -> Filter {
    filter(&format!("tag:{}", tags::ID), &request.id)
}

/// Selects the request's object: by the ID to import or the one on record, or else by its tag.
pub fn selector<C>(request: &Request<C, State>, id_filter: &str) -> Filter {
    let recorded = request.state.as_ref().and_then(|state| state.id.as_ref());
    match request.import.as_ref().or(recorded) {
        // A filter reads these as wildcards, and an import must not adopt whatever matches.
        Some(id) => filter(id_filter, &id.replace('*', "\\*").replace('?', "\\?")),
        None => by_tag(request),
    }
}

pub fn instances(selector: Filter) -> Result<Vec<Instance>> {
    let reservations = pages(|token| {
        let describe = client().describe_instances().filters(selector.clone());
        let page = call("DescribeInstances", describe.set_next_token(token).send())?;
        Ok((page.reservations, page.next_token))
    })?;
    Ok(reservations.into_iter().filter_map(|it| it.instances).flatten().collect())
}

pub fn groups(filters: &[Filter]) -> Result<Vec<SecurityGroup>> {
    pages(|token| {
        let describe = client().describe_security_groups().set_filters(Some(filters.to_vec()));
        let page = call("DescribeSecurityGroups", describe.set_next_token(token).send())?;
        Ok((page.security_groups, page.next_token))
    })
}

/// Tags that an object has from its first moment, so that no crash leaves it unmarked.
pub fn tagged(kind: ResourceType, tags: &Tags) -> TagSpecification {
    TagSpecification::builder().resource_type(kind).set_tags(Some(tag_list(tags))).build()
}

pub fn tag_map(tags: &[Tag]) -> Tags {
    let pair = |tag: &Tag| Some((tag.key.clone()?, tag.value.clone().unwrap_or_default()));
    tags.iter().filter_map(pair).collect()
}

fn tag_list(tags: &Tags) -> Vec<Tag> {
    tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect()
}

/// Removes before it adds, since an object can hold only so many.
pub fn retag(id: &str, actual: &[Tag], wanted: &Tags) -> Result<()> {
    let (set, remove) = tags::changes(&tag_map(actual), wanted);
    if !remove.is_empty() {
        let keys = remove.iter().map(|key| Tag::builder().key(key).build()).collect();
        call("DeleteTags", client().delete_tags().resources(id).set_tags(Some(keys)).send())?;
    }
    if !set.is_empty() {
        let create = client().create_tags().resources(id).set_tags(Some(tag_list(&set)));
        call("CreateTags", create.send())?;
    }
    Ok(())
}
