//! A target's settings, and what the names of images and sizes mean there.

use std::collections::BTreeMap;

use mortise_sdk::{Failure, Result};
use serde::Deserialize;

use crate::catalogue::{self, IMAGES, Partition, Published, SIZES};

/// Unknown keys pass, since other plugins on the same target have settings too.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub key_name: Option<String>,
    partition: Partition,
    images: BTreeMap<String, ImageSetting>,
    sizes: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected an image ID, `{ id, user }` or `{ owner, name, user }`")]
enum ImageSetting {
    Bare(String),
    Id { id: String, user: Option<String> },
    Search { owner: String, name: String, user: Option<String> },
}

#[derive(Debug, PartialEq)]
pub enum Image<'a> {
    Id(&'a str),
    /// The path of a parameter in Systems Manager, which EC2 reads at the launch.
    Parameter(&'a str),
    /// The newest of this owner's whose name fits the pattern.
    Search {
        owner: &'a str,
        name: String,
    },
}

impl Settings {
    /// `architecture` is that of the instance type.
    pub fn image<'a>(&'a self, image: &'a str, architecture: &str) -> Result<Image<'a>> {
        let unknown = |hint: String| {
            Failure::invalid(format!("this target has no image called `{image}`"))
                .hint(hint)
                .at("/image")
        };
        match (self.images.get(image), published(image)) {
            (Some(ImageSetting::Bare(id) | ImageSetting::Id { id, .. }), _) => Ok(Image::Id(id)),
            (Some(ImageSetting::Search { owner, name, .. }), _) => {
                Ok(Image::Search { owner, name: name.clone() })
            }
            (None, Some(published)) => {
                let owner = published.owner(self.partition).ok_or_else(|| {
                    let hint = "no publisher of it is known in this partition: \
                                add it to the target's `images`";
                    unknown(hint.into())
                })?;
                let spelling = if architecture == "arm64" { "arm64" } else { "amd64" };
                Ok(Image::Search { owner, name: published.name.replace("ARCH", spelling) })
            }
            (None, None) if image.starts_with("ami-") => Ok(Image::Id(image)),
            (None, None) if image.starts_with('/') || image.starts_with("resolve:ssm:") => {
                Ok(Image::Parameter(image.trim_start_matches("resolve:ssm:")))
            }
            (None, None) => Err(unknown(format!(
                "use {} or an `ami-` ID, or add it to the target's `images`",
                list(IMAGES.map(|it| it.alias), self.images.keys())
            ))),
        }
    }

    /// Who logs in to a machine of this image, if the target or the name says.
    pub fn user(&self, image: &str) -> Option<String> {
        let stated = match self.images.get(image) {
            Some(ImageSetting::Id { user, .. } | ImageSetting::Search { user, .. }) => user.clone(),
            Some(ImageSetting::Bare(_)) | None => None,
        };
        stated.or_else(|| catalogue::user_of(published(image)?.name).map(Into::into))
    }

    pub fn instance_type<'a>(&'a self, size: &'a str) -> Result<&'a str> {
        let usual = SIZES.iter().find(|(alias, _)| *alias == size).map(|(_, it)| *it);
        let named = self.sizes.get(size).map(String::as_str).or(usual);
        named.or(size.contains('.').then_some(size)).ok_or_else(|| {
            let known = list(SIZES.map(|(alias, _)| alias), self.sizes.keys());
            Failure::invalid(format!("this target has no size called `{size}`"))
                .hint(format!("use {known} or an instance type such as `t3.micro`"))
                .at("/size")
        })
    }
}

fn published(alias: &str) -> Option<&'static Published> {
    IMAGES.iter().find(|it| it.alias == alias)
}

fn list<'a, const N: usize>(usual: [&'a str; N], own: impl Iterator<Item = &'a String>) -> String {
    let own = own.map(String::as_str).filter(|name| !usual.contains(name));
    usual.into_iter().chain(own).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use mortise_sdk::{Json, Target, json};

    use super::*;

    fn settings(settings: Json) -> Result<Settings> {
        let settings = settings.as_object().unwrap().clone();
        Target { name: "prod".into(), settings, ..Target::default() }.settings()
    }

    #[test]
    fn an_alias_pinned_to_an_id_keeps_its_user() {
        let settings = settings(json!({ "images": { "debian-12": "ami-1" } })).unwrap();
        assert_eq!(settings.image("debian-12", "x86_64"), Ok(Image::Id("ami-1")));
        assert_eq!(settings.user("debian-12").as_deref(), Some("admin"));
        assert_eq!(settings.user("ami-1"), None);
    }

    #[test]
    fn an_unknown_name_lists_the_known_ones() {
        let settings = settings(json!({ "sizes": { "huge": "m7i.8xlarge" } })).unwrap();
        assert_eq!(settings.instance_type("huge"), Ok("m7i.8xlarge"));
        assert_eq!(settings.instance_type("c7g.large"), Ok("c7g.large"));
        let hint = settings.instance_type("smal").unwrap_err().hint.unwrap();
        assert!(hint.contains("`small`, `medium`, `large`, `huge`"), "{hint}");
    }

    #[test]
    fn a_search_without_an_owner_is_refused_by_name() {
        let failure = settings(json!({ "images": { "base": { "name": "b-*" } } })).err().unwrap();
        assert!(failure.message.contains("`targets.prod.settings.images.base`"), "{failure}");
    }

    #[test]
    fn a_publisher_is_trusted_only_in_its_own_partition() {
        let china = settings(json!({ "partition": "aws-cn" })).unwrap();
        let Ok(Image::Search { owner, name }) = china.image("ubuntu-24.04", "arm64") else {
            panic!("Ubuntu is published in China")
        };
        assert_eq!((owner, name.contains("-arm64-")), ("837727238323", true));
        assert!(
            china.image("debian-12", "x86_64").unwrap_err().hint.unwrap().contains("partition")
        );
        assert!(settings(json!({ "partition": "china" })).is_err());
    }
}
