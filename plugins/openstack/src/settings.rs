//! A target's settings.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::Deserialize;

/// Unknown keys pass, since other plugins on the same target have settings too.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub key_name: Option<String>,
    /// For instances that name no subnet or network.
    pub network: Option<String>,
    /// Where new routers lead, and where addresses come from.
    pub external_network: Option<String>,
    /// For instances that do not say.
    pub public: Option<bool>,
    pub dns_servers: Option<Vec<IpAddr>>,
    pub images: BTreeMap<String, ImageSetting>,
    pub sizes: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected an image's name or ID, `{ name, user }` or `{ id, user }`")]
pub enum ImageSetting {
    Bare(String),
    WithUser {
        #[serde(alias = "id")]
        name: String,
        user: Option<String>,
    },
}

impl Settings {
    /// The name or ID that the target has for this image.
    pub fn image(&self, image: &str) -> Option<&str> {
        let (ImageSetting::Bare(name) | ImageSetting::WithUser { name, .. }) =
            self.images.get(image)?;
        Some(name)
    }

    pub fn user(&self, image: &str) -> Option<String> {
        match self.images.get(image)? {
            ImageSetting::WithUser { user, .. } => user.clone(),
            ImageSetting::Bare(_) => None,
        }
    }
}
