//! The marks that make an object Mortise's, beside the user's own tags.

use mortise_sdk::portable::Tags;
use mortise_sdk::{Failure, Finding, Json, Request, Result, pointer};

/// Finds an object whose create was cut off.
pub const ID: &str = "mortise:id";
const DEPLOYMENT: &str = "mortise:deployment";
/// In characters: a key or a value of metadata, a description, or a whole Neutron tag.
const LONGEST: usize = 255;
/// Neutron takes 50 tags, and Mortise adds up to one.
const MOST_IN_NEUTRON: usize = 49;
/// Cinder shows these among a volume's metadata, and keeps them itself.
pub const CINDERS_OWN: [&str; 2] = ["attached_mode", "readonly"];

/// Where a type's `tags` go.
#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    NovaMetadata,
    CinderMetadata,
    NeutronTags,
}

/// The mark of a Neutron object, whose tags can be set only once it exists.
pub fn description<C, S>(request: &Request<C, S>) -> String {
    let full = format!("{ID}={} {DEPLOYMENT}={}", request.id, request.deployment);
    full.chars().take(LONGEST).collect()
}

/// The object ID in a description, if Mortise wrote it.
pub fn id_in(description: &str) -> Option<&str> {
    description.strip_prefix(ID)?.strip_prefix('=')?.split(' ').next()
}

/// All the metadata that a server or a volume should have.
pub fn metadata<C, S>(request: &Request<C, S>, own: &Tags) -> Tags {
    let marks = [(ID, &request.id), (DEPLOYMENT, &request.deployment)];
    let marks = marks.map(|(key, value)| (key.to_owned(), value.chars().take(LONGEST).collect()));
    own.clone().into_iter().chain(marks).collect()
}

/// What `tags` really is, if that is not what is wanted.
///
/// A mark shows only if it is wrong or missing, so that the update after an import sets it.
pub fn drift(wanted: &Tags, actual: &Tags) -> Option<Json> {
    (wanted != actual).then(|| {
        let mut seen = actual.clone();
        seen.retain(|key, value| !is_reserved(key) || wanted.get(key) != Some(value));
        let missing = wanted.keys().filter(|key| is_reserved(key) && !actual.contains_key(*key));
        seen.extend(missing.map(|key| (key.clone(), String::new())));
        seen.into_iter().collect()
    })
}

pub fn to_neutron(tags: &Tags) -> Vec<String> {
    tags.iter().map(|(key, value)| neutron_tag(key, value)).collect()
}

/// A tag that Mortise would not have written so is kept whole as a key, and so shows as drift.
pub fn from_neutron(tags: &[String]) -> Tags {
    let mut map = Tags::new();
    for tag in tags {
        let pair =
            tag.split_once('=').filter(|(key, value)| !value.is_empty() && !map.contains_key(*key));
        let (key, value) = pair.unwrap_or((tag, ""));
        if let Some(other) = map.insert(key.into(), value.into()) {
            map.insert(neutron_tag(key, &other), String::new());
        }
    }
    map
}

fn neutron_tag(key: &str, value: &str) -> String {
    if value.is_empty() { key.into() } else { format!("{key}={value}") }
}

fn is_reserved(key: &str) -> bool {
    key.to_ascii_lowercase().starts_with("mortise:")
}

impl Store {
    pub fn findings(self, own: &Tags) -> impl Iterator<Item = Finding> {
        self.faults(own).map(|failure| Finding::of("bad-tag", failure).whatever_the_value())
    }

    /// For a step, since a value that was unknown to `validate` may not fit.
    pub fn admit(self, own: &Tags) -> Result<()> {
        self.faults(own).next().map_or(Ok(()), Err)
    }

    fn faults(self, own: &Tags) -> impl Iterator<Item = Failure> {
        let too_many = (self == Self::NeutronTags && own.len() > MOST_IN_NEUTRON).then(|| {
            Failure::invalid(format!(
                "there are {} tags, and room for {MOST_IN_NEUTRON}",
                own.len()
            ))
            .hint("Neutron takes 50, and Mortise may add one")
            .at("/tags")
        });
        let each = own.iter().filter_map(move |(key, value)| {
            let rule = self.broken_rule(key, value)?;
            let failure = Failure::invalid(format!("OpenStack cannot take the tag `{key}`"));
            Some(failure.hint(rule).at(pointer("/tags", key)))
        });
        too_many.into_iter().chain(each)
    }

    fn broken_rule(self, key: &str, value: &str) -> Option<&'static str> {
        let is_long = |text: &str| text.chars().count() > LONGEST;
        let suits_nova = |c: char| c.is_ascii_alphanumeric() || "-_:. ".contains(c);
        Some(match self {
            _ if is_reserved(key) => "names that start with `mortise:` are reserved",
            _ if key.is_empty() || is_long(key) || is_long(value) => {
                "a name has 1 to 255 characters, and a value up to 255"
            }
            Self::NovaMetadata if !key.chars().all(suits_nova) => {
                "a name in Nova's metadata has only letters, digits, spaces and `-_:.`"
            }
            Self::CinderMetadata if !key.chars().all(|c| suits_nova(c) || c == '/') => {
                "a name in Cinder's metadata has only letters, digits, spaces and `-_:./`"
            }
            Self::CinderMetadata if CINDERS_OWN.contains(&key) => {
                "Cinder keeps that name for itself"
            }
            Self::NeutronTags if key.contains('=') => {
                "Neutron holds it as `name=value`, so the name cannot have `=`"
            }
            Self::NeutronTags if is_long(&neutron_tag(key, value)) => {
                "Neutron holds it as `name=value`, in up to 255 characters"
            }
            _ => return None,
        })
    }
}
