//! The CNCF's layout for WebAssembly in a registry.
//!
//! See <https://tag-runtime.cncf.io/wgs/wasm/deliverables/wasm-oci-artifact/>.

use std::collections::BTreeMap;

use bytes::Bytes;
use mortise_model::Failure;
use mortise_model::manifest::Manifest;
use oci_client::annotations::{
    ORG_OPENCONTAINERS_IMAGE_DESCRIPTION, ORG_OPENCONTAINERS_IMAGE_TITLE,
    ORG_OPENCONTAINERS_IMAGE_VERSION,
};
use oci_client::client::{Config, ImageLayer};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest, OciManifest};
use serde_json::json;
use wit_component::DecodedWasm;

use crate::invalid;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";

/// An annotation needs no second layer, which the layout's readers refuse, and no referrers API,
/// which many registries lack. It also goes along when the artifact is copied.
const SIGNATURE: &str = "mortise.plugin.signature";

pub(crate) struct Artifact {
    pub layer: ImageLayer,
    pub config: Config,
    pub manifest: OciImageManifest,
}

impl Artifact {
    pub fn new(
        component: Bytes,
        plugin: &Manifest,
        signature: Option<&str>,
    ) -> Result<Self, Failure> {
        let interfaces = interfaces(&component)?;
        let title = [(ORG_OPENCONTAINERS_IMAGE_TITLE.into(), format!("{}.wasm", plugin.name))];
        let layer = ImageLayer::new(component, LAYER_TYPE.into(), Some(title.into()));
        let config = json!({
            "created": format!("{:.0}", jiff::Timestamp::now()),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layer.sha256_digest()],
            "component": interfaces,
        });
        let config = Config::new(config.to_string(), CONFIG_TYPE.into(), None);
        let annotations: BTreeMap<_, _> = [
            (ORG_OPENCONTAINERS_IMAGE_VERSION, plugin.version.as_str()),
            (ORG_OPENCONTAINERS_IMAGE_DESCRIPTION, &plugin.description),
            (SIGNATURE, signature.unwrap_or_default()),
        ]
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect();
        let manifest = OciImageManifest {
            media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
            ..OciImageManifest::build(std::slice::from_ref(&layer), &config, Some(annotations))
        };
        Ok(Self { layer, config, manifest })
    }
}

fn interfaces(component: &[u8]) -> Result<serde_json::Value, Failure> {
    let Ok(DecodedWasm::Component(resolve, world)) = wit_component::decode(component) else {
        return Err(invalid("cannot read what the component imports and exports"));
    };
    let world = &resolve.worlds[world];
    let imports: Vec<_> = world.imports.keys().map(|key| resolve.name_world_key(key)).collect();
    let exports: Vec<_> = world.exports.keys().map(|key| resolve.name_world_key(key)).collect();
    Ok(json!({ "exports": exports, "imports": imports }))
}

/// What a tag leads to.
pub(crate) struct Listing {
    pub component: OciDescriptor,
    pub signature: Option<String>,
}

impl Listing {
    /// None for anything but one component in this layout.
    pub fn of(manifest: OciManifest) -> Option<Self> {
        let OciManifest::Image(manifest) = manifest else { return None };
        let [component] = manifest.layers.try_into().ok()?;
        let signature = manifest.annotations.and_then(|mut all| all.remove(SIGNATURE));
        let listing = Self { component, signature };
        (manifest.config.media_type == CONFIG_TYPE && listing.component.media_type == LAYER_TYPE)
            .then_some(listing)
    }
}
