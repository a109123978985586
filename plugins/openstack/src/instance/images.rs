//! What the name of an image means on this cloud, and who logs in to it.

use mortise_sdk::{Failure, FailureKind, Result};
use serde::Deserialize;

use crate::api::Service::Glance;
use crate::api::if_found;
use crate::names::{self, Named};
use crate::settings::Settings;
use crate::steps::{at, from_setting};

/// A name that works on any cloud. Its `distro` is also its user.
struct Alias {
    name: &'static str,
    distro: &'static str,
    version: &'static str,
    /// Words of its code name. The first stands for the version.
    code_name: &'static [&'static str],
}

const ALIASES: [Alias; 2] = [
    Alias { name: "debian-12", distro: "debian", version: "12", code_name: &["bookworm"] },
    Alias {
        name: "ubuntu-24.04",
        distro: "ubuntu",
        version: "24.04",
        code_name: &["noble", "numbat"],
    },
];

/// Words that clouds put in the name of a plain image, and that do not make it another.
const PLAIN: [&str; 14] = [
    "amd64",
    "x86",
    "64",
    "x64",
    "cloud",
    "cloudimg",
    "generic",
    "genericcloud",
    "gnu",
    "linux",
    "latest",
    "lts",
    "qcow2",
    "server",
];

/// Distributions whose cloud images have a user of the same name.
const OWN_USER: [&str; 7] = ["almalinux", "arch", "centos", "debian", "fedora", "rocky", "ubuntu"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Image {
    pub id: String,
    name: Option<String>,
    status: String,
    pub min_ram: u64,
    min_disk: u64,
    size: Option<u64>,
    virtual_size: Option<u64>,
    architecture: Option<String>,
    image_type: Option<String>,
    os_distro: Option<String>,
    os_version: Option<String>,
    os_admin_user: Option<String>,
}

impl Named for Image {
    const NOUN: &'static str = "image";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }
}

impl Image {
    /// The least disk that it fits on, in GiB.
    pub fn disk_gb(&self) -> u64 {
        self.min_disk.max(self.size.max(self.virtual_size).unwrap_or(0).div_ceil(1 << 30))
    }

    fn distro(&self) -> Option<String> {
        self.os_distro.as_deref().map(str::to_ascii_lowercase)
    }

    pub fn user(&self) -> Option<String> {
        self.os_admin_user.clone().or(self.distro().filter(|it| OWN_USER.contains(&it.as_str())))
    }

    /// Someone's snapshot has the properties of the image that it began as.
    fn is_stock(&self) -> bool {
        self.image_type.as_deref().is_none_or(|it| it == "image")
            && self.architecture.as_deref().is_none_or(|it| matches!(it, "x86_64" | "amd64"))
    }
}

impl Alias {
    fn is_name_of(&self, image: &Image) -> bool {
        let name = image.name().to_ascii_lowercase();
        let words = name.split(|c: char| !c.is_ascii_alphanumeric());
        let words: Vec<_> = words.filter(|word| !PLAIN.contains(word)).collect();
        let rest: String =
            words.iter().filter(|it| !self.code_name.contains(it)).copied().collect();
        rest == format!("{}{}", self.distro, self.version.replace('.', ""))
            || (words.contains(&self.code_name[0]) && (rest.is_empty() || rest == self.distro))
    }

    fn describes(&self, image: &Image) -> bool {
        let version = image.os_version.as_deref().and_then(|it| it.strip_prefix(self.version));
        image.distro().as_deref() == Some(self.distro)
            && version.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', ' ']))
    }

    /// How well an image answers to it: by its very name, by a usual one, or by its properties,
    /// which the images with more software on them have too.
    fn rank(&self, image: &Image) -> Option<u8> {
        match image {
            _ if image.name() == self.name => Some(0),
            _ if !image.is_stock() => None,
            _ if self.is_name_of(image) => Some(1),
            _ => self.describes(image).then_some(2),
        }
    }

    fn pick(&self, all: Vec<Image>) -> Result<Image> {
        let best = all.iter().filter_map(|image| self.rank(image)).min();
        let (matches, others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|image| best.is_some() && self.rank(image) == best);
        let found = names::only(matches, self.name);
        found.and_then(|it| it.ok_or_else(|| names::missing(&others, self.name))).map_err(|why| {
            let hint = why.hint.clone().unwrap_or_default();
            why.hint(format!(
                "{hint}; the target's setting `images` can say which is `{}`",
                self.name
            ))
        })
    }
}

fn alias(name: &str) -> Option<&'static Alias> {
    ALIASES.iter().find(|alias| alias.name == name)
}

pub fn resolve(settings: &Settings, wanted: &str) -> Result<Image> {
    match (settings.image(wanted), alias(wanted)) {
        (Some(name), _) => by_name_or_id(name).map_err(from_setting(&format!("images.{wanted}"))),
        (None, Some(alias)) => alias.pick(active()?),
        (None, None) => by_name_or_id(wanted),
    }
    .map_err(at("/image"))
}

/// Whether a server that was made from this image could have been made from `wanted`. The image
/// behind a name changes over time, and the old one is hidden or deleted.
pub fn could_be(settings: &Settings, wanted: &str, id: &str) -> Result<bool> {
    let name = settings.image(wanted).unwrap_or(wanted);
    if names::is_id(name) {
        return Ok(name == id);
    }
    Ok(get(id)?.is_none_or(|image| {
        image.name() == name || alias(name).is_some_and(|alias| alias.rank(&image).is_some())
    }))
}

/// The user that the target or the alias names, which takes no call to learn.
pub fn stated_user(settings: &Settings, wanted: &str) -> Option<String> {
    settings.user(wanted).or_else(|| Some(alias(wanted)?.distro.into()))
}

/// The user that the image itself names, if it is still there.
pub fn own_user(settings: &Settings, wanted: &str) -> Result<Option<String>> {
    match resolve(settings, wanted) {
        Err(failure) if failure.kind == FailureKind::Invalid => Ok(None),
        image => Ok(image?.user()),
    }
}

/// An ID also finds a community or hidden image, which no list shows.
fn by_name_or_id(wanted: &str) -> Result<Image> {
    match if names::is_id(wanted) { get(wanted)? } else { None } {
        Some(image) if image.status == "active" => Ok(image),
        Some(image) => Err(Failure::invalid(format!("the image {wanted} is {}", image.status))
            .hint("only an active image can boot")),
        None => names::pick(active()?, wanted),
    }
}

fn get(id: &str) -> Result<Option<Image>> {
    if_found(Glance.get(&["images", id]).whole())
}

/// Glance's pages have 25 unless more are asked for.
fn active() -> Result<Vec<Image>> {
    Glance.get(&["images"]).filter("status", "active").filter("limit", "1000").all("images")
}
