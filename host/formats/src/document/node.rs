//! The tree that YAML and JSON are read into. Cloning a node is cheap, so aliases share theirs.

use std::sync::Arc;

use mortise_model::expr::Anchor;
use mortise_model::{Json, Span};
use serde_json::Number;

#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    /// A tag that the format must give a meaning to, such as `!Ref`.
    pub tag: Option<Arc<str>>,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    Scalar(Scalar),
    List(Arc<[Node]>),
    /// In the file's order, with merges made and no key twice.
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Arc<str>,
    pub key_span: Span,
    pub value: Node,
}

/// Keeps its spelling, since formats disagree on what `yes` and `0644` mean.
#[derive(Clone, Debug)]
pub struct Scalar {
    pub text: Arc<str>,
    pub style: Style,
    /// Where the text's parts are in the file. Kept only for text with `${` in it.
    pub anchors: Option<Arc<[Anchor]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Unquoted YAML, whose spelling decides its type.
    Plain,
    /// Quoted, a block, or tagged `!!str`.
    Text,
    /// A JSON number, which is one however it is spelt.
    Number,
}

impl Scalar {
    /// Null, a boolean or a number. Unquoted YAML is a number only if the number would be written
    /// back the same way, so `0644` and `1.10` stay strings.
    pub fn typed(&self) -> Option<Json> {
        match (self.style, &*self.text) {
            (Style::Text, _) => None,
            (Style::Number, _) => self.number().map(Json::Number),
            (Style::Plain, "" | "~" | "null" | "Null" | "NULL") => Some(Json::Null),
            (Style::Plain, "true" | "True" | "TRUE") => Some(true.into()),
            (Style::Plain, "false" | "False" | "FALSE") => Some(false.into()),
            (Style::Plain, text) => {
                self.number().filter(|number| number.to_string() == text).map(Json::Number)
            }
        }
    }

    /// For where only a number makes sense, so that `0.50` and `"3"` are numbers too.
    pub fn number(&self) -> Option<Number> {
        let numeric = self.text.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        let number: Number = numeric.then(|| self.text.parse().ok())??;
        // A whole number too long for 64 bits would lose digits.
        (!number.is_f64() || self.text.contains(['.', 'e', 'E'])).then_some(number)
    }
}

impl Node {
    /// Whether both say the same, wherever they are written.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let same_entry = |(a, b): (&Entry, &Entry)| a.key == b.key && a.value.is_like(&b.value);
        let same_content = match (&self.content, &other.content) {
            (Content::Scalar(a), Content::Scalar(b)) => a.text == b.text && a.style == b.style,
            (Content::List(a), Content::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.is_like(b))
            }
            (Content::Map(a), Content::Map(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(same_entry)
            }
            _ => false,
        };
        same_content && self.tag == other.tag
    }

    pub fn scalar(&self) -> Option<&Scalar> {
        match &self.content {
            Content::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The spelling of any scalar but null.
    pub fn text(&self) -> Option<&str> {
        self.scalar().filter(|_| !self.is_null()).map(|scalar| &*scalar.text)
    }

    pub fn is_null(&self) -> bool {
        self.scalar().is_some_and(|scalar| scalar.typed() == Some(Json::Null))
    }

    pub fn items(&self) -> Option<&[Node]> {
        match &self.content {
            Content::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&[Entry]> {
        match &self.content {
            Content::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// Takes time in line with the map's size.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries()?.iter().find(|entry| *entry.key == *key).map(|entry| &entry.value)
    }

    /// Completes "expected a map, found ...".
    pub fn kind(&self) -> &'static str {
        match &self.content {
            Content::List(_) => "a list",
            Content::Map(_) => "a map",
            Content::Scalar(scalar) => match scalar.typed() {
                Some(Json::Null) => "nothing",
                Some(Json::Bool(_)) => "a boolean",
                Some(_) => "a number",
                None => "a string",
            },
        }
    }

    /// The data alone, without places and tags.
    pub fn to_json(&self) -> Json {
        match &self.content {
            Content::Scalar(scalar) => scalar.typed().unwrap_or_else(|| (*scalar.text).into()),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => {
                entries.iter().map(|entry| (entry.key.to_string(), entry.value.to_json())).collect()
            }
        }
    }
}
