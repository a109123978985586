//! Turns a template's parameter into an input, with its constraints as JSON Schema.

use mortise_model::blueprint::Input;
use mortise_model::{Diagnostic, Json, Span, Spanned};
use serde_json::json;

use super::scalars;
use crate::document::Node;
use crate::fields::Report;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    String,
    Number,
    Boolean,
    List,
    /// A map or a list.
    Json,
}

/// The schema's `x-split`, `x-spellings` and `x-help` are read by the engine: see [`Input`].
pub(crate) struct Parameter {
    pub input: Input,
    kind: Kind,
}

impl Parameter {
    pub fn new(kind: Kind, name_span: &Span) -> Self {
        let json_type = match kind {
            Kind::String => json!("string"),
            Kind::Number => json!("number"),
            Kind::Boolean => json!("boolean"),
            Kind::List => json!("array"),
            Kind::Json => json!(["object", "array"]),
        };
        let input = Input {
            span: name_span.clone(),
            schema: json!({ "type": json_type }),
            default: None,
            secret: false,
            description: None,
            constraint_description: None,
        };
        Self { input, kind }
    }

    pub fn default(&mut self, node: &Node, report: &mut Report) {
        let value = scalars::data(node, report).into();
        self.input.default = Some(Spanned { value, span: node.span.clone() });
    }

    /// Adds keywords of JSON Schema, with the author's words for what they ask.
    pub fn constrain(&mut self, mut keywords: Json, help: Option<&str>) {
        let schema = &mut self.input.schema;
        let added = keywords.as_object().into_iter().flatten();
        if help.is_none() && added.clone().all(|(keyword, _)| schema.get(keyword).is_none()) {
            return added.for_each(|(keyword, value)| schema[keyword] = value.clone());
        }
        if let Some(help) = help {
            keywords["x-help"] = help.trim_end().into();
        }
        match &mut schema["allOf"] {
            Json::Array(all) => all.push(keywords),
            none => *none = json!([keywords]),
        }
    }

    /// For a list, it is the items that must be among them.
    pub fn allowed(&mut self, key: &str, node: &Node, help: Option<&str>, report: &mut Report) {
        let Some(items) = node.items().filter(|items| !items.is_empty()) else {
            let message = format!("`{key}` must list one value or more");
            return report.error("bad-value", message, &node.span, "write `[small, big]`");
        };
        let value = |item| match self.kind {
            Kind::Number => scalars::number(key, item, report),
            Kind::Boolean => scalars::flag(key, item, report).map(Json::from),
            Kind::String | Kind::List => Some(yaml_text(scalars::data(item, report))),
            Kind::Json => Some(scalars::data(item, report)),
        };
        let values: Vec<_> = items.iter().filter_map(value).collect();
        self.constrain_each(json!({ "enum": values }), help);
    }

    /// All of the text must match, or for a list, all of each item.
    pub fn pattern(&mut self, pattern: &str, help: Option<&str>) {
        self.constrain_each(json!({ "pattern": format!("^(?:{pattern})$") }), help);
    }

    pub fn range(&mut self, min: Option<Json>, max: Option<Json>, help: Option<&str>) {
        self.constrain_each(bounds(["minimum", "maximum"], [min, max]), help);
    }

    pub fn length(&mut self, min: Option<Json>, max: Option<Json>, help: Option<&str>) {
        let measures: &[_] = match self.kind {
            Kind::List => &[["minItems", "maxItems"]],
            Kind::Json => &[["minItems", "maxItems"], ["minProperties", "maxProperties"]],
            _ => &[["minLength", "maxLength"]],
        };
        for keywords in measures {
            self.constrain(bounds(*keywords, [min.clone(), max.clone()]), help);
        }
    }

    /// Whether the constraint under `key` suits its type, for JSON Schema would ignore it if not.
    pub fn suits(&self, key: &str, at: &Span, kinds: &[Kind], report: &mut Report) -> bool {
        let suits = kinds.contains(&self.kind);
        if !suits {
            let message = format!("`{key}` means nothing for a parameter of this type");
            let error = Diagnostic::error("misplaced-key", message).at(at);
            report.0.push(error.help("remove it, or change the type"));
        }
        suits
    }

    fn constrain_each(&mut self, keywords: Json, help: Option<&str>) {
        match self.kind {
            Kind::List => self.constrain(json!({ "items": keywords }), help),
            _ => self.constrain(keywords, help),
        }
    }
}

fn bounds(keywords: [&str; 2], bounds: [Option<Json>; 2]) -> Json {
    keywords.into_iter().zip(bounds).filter_map(|(keyword, at)| Some((keyword, at?))).collect()
}

/// A number or a boolean as the text that it becomes where a string is wanted.
pub(crate) fn yaml_text(value: Json) -> Json {
    match value {
        Json::Number(_) | Json::Bool(_) => value.to_string().into(),
        other => other,
    }
}
