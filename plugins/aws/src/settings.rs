//! A target's settings, and what the names of images and sizes mean there.

use std::collections::BTreeMap;

use mortise_sdk::{Failure, Result};
use serde::Deserialize;

const IMAGES: [(&str, &str, &str, &str); 2] = [
    ("debian-12", "136693071363", "debian-12-amd64-*", "admin"),
    (
        "ubuntu-24.04",
        "099720109477",
        "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-*",
        "ubuntu",
    ),
];

const SIZES: [(&str, &str); 3] =
    [("small", "t3.small"), ("medium", "t3.medium"), ("large", "t3.large")];

/// Unknown keys pass, since other plugins on the same target have settings too.
#[derive(Deserialize)]
#[serde(default)]
pub struct Settings {
    pub key_name: Option<String>,
    /// How long EC2 may deny that something new exists before it is believed.
    pub lag_seconds: f64,
    images: BTreeMap<String, ImageSetting>,
    sizes: BTreeMap<String, String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { key_name: None, lag_seconds: 5.0, images: BTreeMap::new(), sizes: BTreeMap::new() }
    }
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
    /// The newest of this owner's whose name fits the pattern.
    Search {
        owner: &'a str,
        name: &'a str,
    },
}

impl Settings {
    pub fn image<'a>(&'a self, image: &'a str) -> Result<Image<'a>> {
        match (self.images.get(image), IMAGES.iter().find(|(alias, ..)| *alias == image)) {
            (Some(ImageSetting::Bare(id) | ImageSetting::Id { id, .. }), _) => Ok(Image::Id(id)),
            (Some(ImageSetting::Search { owner, name, .. }), _) => {
                Ok(Image::Search { owner, name })
            }
            (None, Some((_, owner, name, _))) => Ok(Image::Search { owner, name }),
            (None, None) if image.starts_with("ami-") => Ok(Image::Id(image)),
            (None, None) => {
                let known = list(IMAGES.map(|(alias, ..)| alias), self.images.keys());
                Err(Failure::invalid(format!("this target has no image called `{image}`"))
                    .hint(format!(
                        "use {known} or an `ami-` ID, or add it to the target's `images`"
                    ))
                    .at("/image"))
            }
        }
    }

    /// Who logs in to a machine of this image.
    pub fn user(&self, image: &str) -> Option<String> {
        let stated = match self.images.get(image) {
            Some(ImageSetting::Id { user, .. } | ImageSetting::Search { user, .. }) => user.clone(),
            Some(ImageSetting::Bare(_)) | None => None,
        };
        let usual = IMAGES.iter().find(|(alias, ..)| *alias == image);
        stated.or(usual.map(|(.., user)| (*user).to_owned()))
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
        assert_eq!(settings.image("debian-12"), Ok(Image::Id("ami-1")));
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
}
