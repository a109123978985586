//! Finds the image that a name stands for.

use aws_sdk_ec2::types::{self, Filter};
use mortise_sdk::{Failure, FailureKind, Result};

use super::lists::{exactly, filter, pages};
use super::{call, client};
use crate::settings::Image;

/// The image to launch on an instance type of this architecture.
///
/// An identity that launches by ID need not be allowed to list images, and then only the ID is set.
pub fn resolve(image: &Image, architecture: &str) -> Result<types::Image> {
    let (found, missing) = match image {
        Image::Parameter(path) => {
            return Ok(types::Image::builder().image_id(format!("resolve:ssm:{path}")).build());
        }
        Image::Id(id) => match by_id(id) {
            Err(failure) if failure.kind == FailureKind::Denied => {
                return Ok(types::Image::builder().image_id(*id).build());
            }
            found => (
                Vec::from_iter(found?),
                Failure::invalid(format!("this region has no image `{id}` for this account"))
                    .hint("an image's ID differs by region"),
            ),
        },
        Image::Search { owner, name } => (
            search(Some(owner), &[filter("name", name), filter("state", "available")], false)?,
            Failure::invalid(format!(
                "the account {owner} has no image named `{name}` in this region"
            ))
            .hint(
                "check the target's `partition`, or say in its `images` what the name means here",
            ),
        ),
    };
    let other = match found.first() {
        Some(image) => image.architecture().map_or("another kind", |it| it.as_str()).to_owned(),
        None => return Err(missing),
    };
    let fits = |it: &types::Image| it.architecture().is_none_or(|it| it.as_str() == architecture);
    // The dates are ISO 8601 in UTC, so they sort as text.
    let age = |image: &types::Image| (image.creation_date.clone(), image.name.clone());
    found.into_iter().filter(fits).max_by_key(age).ok_or_else(|| {
        Failure::invalid(format!("the image is for {other}, and the size is {architecture}"))
            .hint("choose an image and a size of one architecture")
    })
}

/// Whether the name stands for this image, or did before a newer one came out.
pub fn includes(image: &Image, id: &str) -> Result<bool> {
    match image {
        Image::Id(own) => Ok(*own == id),
        // What it once held cannot be told from EC2.
        Image::Parameter(_) => Ok(true),
        Image::Search { owner, name } => {
            let filters = [filter("name", name), filter("image-id", id)];
            Ok(!search(Some(owner), &filters, true)?.is_empty())
        }
    }
}

pub fn by_id(id: &str) -> Result<Option<types::Image>> {
    Ok(search(None, &[exactly("image-id", id)], true)?.pop())
}

fn search(owner: Option<&str>, filters: &[Filter], deprecated: bool) -> Result<Vec<types::Image>> {
    pages(|token| {
        let describe = client()
            .describe_images()
            .set_owners(owner.map(|owner| vec![owner.to_owned()]))
            .set_filters(Some(filters.to_vec()))
            .include_deprecated(deprecated)
            .set_next_token(token);
        let page = call("DescribeImages", describe.send())?;
        Ok((page.images, page.next_token))
    })
}
