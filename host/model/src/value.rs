//! Data that may be unknown until apply, or secret, in any of its parts.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use crate::Json;

/// Stands for a secret wherever values are shown.
pub const MASK: &str = "(secret)";
/// Stands for an unknown value wherever values are shown.
pub const UNKNOWN: &str = "(known after apply)";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Marked", into = "Marked")]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    List(Vec<Value>),
    Map(IndexMap<String, Value>),
    Unknown,
    Secret(Box<Value>),
}

/// A value as plain JSON, with JSON pointers to its unknown and its secret parts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Marked {
    pub value: Json,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secret: Vec<String>,
}

impl Value {
    #[must_use]
    pub fn into_secret(self) -> Self {
        match self {
            Self::Secret(_) => self,
            plain => Self::Secret(Box::new(plain)),
        }
    }

    /// The value under an outer secret mark.
    pub fn exposed(&self) -> &Self {
        match self {
            Self::Secret(inner) => inner.exposed(),
            plain => plain,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self.exposed() {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// A map's entry, which is secret if the map is.
    pub fn field(&self, name: &str) -> Option<Self> {
        match self {
            Self::Map(entries) => entries.get(name).cloned(),
            Self::Secret(inner) => inner.field(name).map(Self::into_secret),
            _ => None,
        }
    }

    pub fn has_unknown(&self) -> bool {
        self.any(&|part| matches!(part, Self::Unknown))
    }

    pub fn has_secret(&self) -> bool {
        self.any(&|part| matches!(part, Self::Secret(_)))
    }

    pub(crate) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::List(items) => items.iter().any(|item| item.any(test)),
                Self::Map(entries) => entries.values().any(|entry| entry.any(test)),
                Self::Secret(inner) => inner.any(test),
                _ => false,
            }
    }

    /// Completes "expected a number, found ...".
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "nothing",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Unknown => "an unknown value",
            Self::Secret(inner) => inner.kind(),
        }
    }

    /// Plain JSON with the secrets in it, and null for what is unknown.
    pub fn reveal(&self) -> Json {
        self.render(false)
    }

    /// JSON that is safe to show.
    pub fn masked(&self) -> Json {
        self.render(true)
    }

    fn render(&self, mask: bool) -> Json {
        match self {
            Self::Unknown if mask => UNKNOWN.into(),
            Self::Secret(_) if mask => MASK.into(),
            Self::Null | Self::Unknown => Json::Null,
            Self::Secret(inner) => inner.render(mask),
            Self::Bool(flag) => (*flag).into(),
            Self::Number(number) => number.clone().into(),
            Self::String(text) => text.as_str().into(),
            Self::List(items) => items.iter().map(|item| item.render(mask)).collect(),
            Self::Map(entries) => {
                entries.iter().map(|(key, entry)| (key.clone(), entry.render(mask))).collect()
            }
        }
    }

    pub fn marked(&self) -> Marked {
        let mut marked = Marked { value: self.reveal(), ..Marked::default() };
        if self.any(&|part| matches!(part, Self::Unknown | Self::Secret(_))) {
            self.collect_marks("", &mut marked);
        }
        marked
    }

    fn collect_marks(&self, pointer: &str, marked: &mut Marked) {
        match self {
            Self::Unknown => marked.unknown.push(pointer.to_owned()),
            Self::Secret(inner) => {
                marked.secret.push(pointer.to_owned());
                inner.collect_marks(pointer, marked);
            }
            Self::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    item.collect_marks(&format!("{pointer}/{index}"), marked);
                }
            }
            Self::Map(entries) => {
                for (key, entry) in entries {
                    entry.collect_marks(&child_pointer(pointer, key), marked);
                }
            }
            _ => {}
        }
    }

    /// The part that a JSON pointer names, without the secret marks around it.
    pub fn pointer(&self, pointer: &str) -> Option<&Self> {
        pointer_segments(pointer).try_fold(self, |part, segment| match part.exposed() {
            Self::List(items) => items.get(segment.parse::<usize>().ok()?),
            Self::Map(entries) => entries.get(&segment),
            _ => None,
        })
    }

    /// The part that a JSON pointer names, looking through secret marks on the way.
    pub fn pointer_mut(&mut self, pointer: &str) -> Option<&mut Self> {
        pointer_segments(pointer).try_fold(self, |part, segment| part.child_mut(&segment))
    }

    fn child_mut(&mut self, segment: &str) -> Option<&mut Self> {
        match self {
            Self::List(items) => items.get_mut(segment.parse::<usize>().ok()?),
            Self::Map(entries) => entries.get_mut(segment),
            Self::Secret(inner) => inner.child_mut(segment),
            _ => None,
        }
    }
}

/// The JSON pointer to a map's entry.
pub fn child_pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The keys and indexes that a JSON pointer passes through.
pub fn pointer_segments(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|segment| segment.replace("~1", "/").replace("~0", "~"))
}

/// Masked, so that a stray `{:?}` leaks nothing.
impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.masked())
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => Self::Number(number),
            Json::String(text) => Self::String(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(entries) => {
                Self::Map(entries.into_iter().map(|(key, entry)| (key, entry.into())).collect())
            }
        }
    }
}

impl From<Value> for Marked {
    fn from(value: Value) -> Self {
        value.marked()
    }
}

impl From<Marked> for Value {
    fn from(marked: Marked) -> Self {
        let mut value = Self::from(marked.value);
        for pointer in &marked.unknown {
            if let Some(part) = value.pointer_mut(pointer) {
                *part = Self::Unknown;
            }
        }
        for pointer in &marked.secret {
            if let Some(part) = value.pointer_mut(pointer) {
                *part = std::mem::take(part).into_secret();
            }
        }
        value
    }
}
