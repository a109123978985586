//! Tags in EC2's spelling: putting them on, comparing them and changing them.

use aws_sdk_ec2::types::{ResourceType, Tag, TagSpecification};
use mortise_sdk::portable::Tags;
use mortise_sdk::{Json, Request, Result};

use super::{call, client};
use crate::tags;

/// Tags that an object has from its first moment, so that no crash leaves it unmarked.
pub fn tagged<C, S>(
    kind: ResourceType,
    request: &Request<C, S>,
    own: &Tags,
) -> Result<TagSpecification> {
    let tags = tag_list(&tags::wanted(request, own)?);
    Ok(TagSpecification::builder().resource_type(kind).set_tags(Some(tags)).build())
}

pub fn drift<C, S>(request: &Request<C, S>, own: &Tags, actual: &[Tag]) -> Result<Option<Json>> {
    tags::drift(request, own, &tag_map(actual))
}

pub fn are_right<C, S>(request: &Request<C, S>, own: &Tags, actual: &[Tag]) -> Result<bool> {
    let (set, remove) = tags::changes(&tag_map(actual), &tags::wanted(request, own)?);
    Ok(set.is_empty() && remove.is_empty())
}

pub fn retag<C, S>(request: &Request<C, S>, own: &Tags, id: &str, actual: &[Tag]) -> Result<()> {
    apply(id, tags::changes(&tag_map(actual), &tags::wanted(request, own)?))
}

/// Removes before it adds, since an object can hold only so many.
fn apply(id: &str, (set, remove): (Tags, Vec<String>)) -> Result<()> {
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

fn tag_map(tags: &[Tag]) -> Tags {
    let pair = |tag: &Tag| Some((tag.key.clone()?, tag.value.clone().unwrap_or_default()));
    tags.iter().filter_map(pair).collect()
}

fn tag_list(tags: &Tags) -> Vec<Tag> {
    tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect()
}
