//! Finds the image that a name stands for.

use aws_sdk_ec2::types;
use mortise_sdk::{Failure, Result};

use super::{call, client, filter, pages};
use crate::settings::Image;

pub fn newest(image: &Image) -> Result<String> {
    let (owner, name) = match image {
        Image::Id(id) => return Ok((*id).to_owned()),
        Image::Search { owner, name } => (owner, name),
    };
    let found = search(owner, name, filter("state", "available"), false)?.into_iter();
    // The dates are ISO 8601 in UTC, so they sort as text.
    let newest = found.max_by_key(|image| (image.creation_date.clone(), image.name.clone()));
    newest.and_then(|image| image.image_id).ok_or_else(|| {
        Failure::invalid(format!("the account {owner} has no image named `{name}` in this region"))
            .hint("say what the name means here, in the target's `images`")
            .at("/image")
    })
}

/// Whether the name stands for this image, or did before a newer one came out.
pub fn includes(image: &Image, id: &str) -> Result<bool> {
    match image {
        Image::Id(own) => Ok(*own == id),
        Image::Search { owner, name } => {
            Ok(!search(owner, name, filter("image-id", id), true)?.is_empty())
        }
    }
}

fn search(
    owner: &str,
    name: &str,
    also: types::Filter,
    deprecated: bool,
) -> Result<Vec<types::Image>> {
    pages(|token| {
        let describe = client()
            .describe_images()
            .owners(owner)
            .filters(filter("name", name))
            .filters(also.clone())
            .include_deprecated(deprecated)
            .set_next_token(token);
        let page = call("DescribeImages", describe.send())?;
        Ok((page.images, page.next_token))
    })
}
