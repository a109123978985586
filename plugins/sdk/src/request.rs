//! What a call is about.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

use crate::finding::is_within;
use crate::{Failure, Json, Result, pointer};

/// Stands in a sketch for each part that is unknown until apply.
pub const HOLE: char = '\u{e000}';

/// A request, with the config `C` and the state `S`.
///
/// In `validate`, `preflight` and the `read` of an import, a value that is unknown until apply is
/// replaced by a stand-in of its type, and a finding about it is dropped. See [`Request::is_known`].
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Request<C = Json, S = ()> {
    #[serde(rename = "type")]
    pub type_name: String,
    /// The resource's address in its blueprint.
    pub name: String,
    pub deployment: String,
    /// Names this one object for its whole life. Put it on what you create.
    pub id: String,
    /// Names this one step, however often it is called. Use it as a client token or job key.
    pub key: String,
    /// An earlier call may have acted unrecorded. It is false again after `pending`.
    pub replay: bool,
    pub config: C,
    /// JSON pointers to the values that are unknown until apply.
    pub unknown: Vec<String>,
    /// JSON pointers to the values that are secret.
    pub secret: Vec<String>,
    /// In `validate`, each unknown text that is known in part. See [`Request::text`].
    pub sketches: BTreeMap<String, String>,
    /// The config that the object has now, in `diff` and `update`. Drift is folded into it, so
    /// it need not fit the schema.
    pub previous: Json,
    /// Files that the resource uses and whose content has changed, in `diff` and `update`.
    pub changed_files: Vec<String>,
    /// What the last call returned. There is none if `create` was cut off.
    pub state: Option<S>,
    /// In `read`, the provider's own name for an object to adopt.
    pub import: Option<String>,
    pub target: Target,
    /// The public half of the deployment's SSH key, in a step. The host keeps the other half, and
    /// offers it to the deployment's machines.
    pub public_key: String,
}

/// A request as the host wrote it.
pub(crate) type RawRequest = Request<Json, Json>;

/// All that a plugin learns of its target.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Target {
    pub name: String,
    pub provider: String,
    pub settings: serde_json::Map<String, Json>,
}

impl Target {
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        parse(self.settings.clone().into()).map_err(|(place, cause)| {
            let setting = place.replace('/', ".");
            Failure::invalid(format!("`targets.{}.settings{setting}` is wrong: {cause}", self.name))
                .hint("mend it in config.toml")
        })
    }
}

impl<C, S> Request<C, S> {
    /// The state, in a step that cannot come before `create` has finished.
    pub fn state(&self) -> Result<&S> {
        self.state.as_ref().ok_or_else(|| Failure::fatal(format!("`{}` has no state", self.name)))
    }

    /// As much as is known of the text at this JSON pointer, which the config has as `given`. If
    /// it is not all known, that is a sketch with a [`HOLE`] for each unknown part.
    pub fn text<'a>(&'a self, property: &str, given: &'a str) -> Option<&'a str> {
        if self.is_known(property) {
            Some(given)
        } else {
            self.sketches.get(property).map(|it| &**it)
        }
    }

    /// Whether all of the value at this JSON pointer is known.
    pub fn is_known(&self, property: &str) -> bool {
        !self.unknown.iter().any(|other| is_within(property, other) || is_within(other, property))
    }
}

impl RawRequest {
    pub(crate) fn typed<C: DeserializeOwned, S: DeserializeOwned>(self) -> Result<Request<C, S>> {
        let config = if self.config.is_null() { Json::Object(<_>::default()) } else { self.config };
        let config = parse(config).map_err(|(place, cause)| {
            Failure::invalid(format!("`with{}` is wrong: {cause}", place.replace('/', ".")))
                .at(place)
        })?;
        let state = self.state.map(parse).transpose().map_err(|(place, cause)| {
            Failure::fatal(format!("the recorded `state{place}` cannot be read: {cause}"))
                .hint("another version of the plugin wrote it, and this one does not migrate it")
        })?;
        Ok(Request {
            type_name: self.type_name,
            name: self.name,
            deployment: self.deployment,
            id: self.id,
            key: self.key,
            replay: self.replay,
            config,
            unknown: self.unknown,
            secret: self.secret,
            sketches: self.sketches,
            previous: self.previous,
            changed_files: self.changed_files,
            state,
            import: self.import,
            target: self.target,
            public_key: self.public_key,
        })
    }
}

/// The error comes with a JSON pointer to its place.
fn parse<T: DeserializeOwned>(json: Json) -> Result<T, (String, serde_json::Error)> {
    serde_path_to_error::deserialize(json).map_err(|error| {
        let place = error.path().iter().fold(String::new(), |place, segment| match segment {
            Segment::Seq { index } => format!("{place}/{index}"),
            Segment::Map { key } | Segment::Enum { variant: key } => pointer(&place, key),
            Segment::Unknown => place,
        });
        (place, error.into_inner())
    })
}
