//! Reads an input, turning its type and constraints into JSON Schema.

use mortise_model::blueprint::Input;
use mortise_model::{Diagnostic, Json, Spanned, Value};
use serde_json::Map;

use super::{description, expressions, names, spellings};
use crate::document::{Entry, Node};
use crate::fields::{Fields, Report, Shape, pasted};

pub(super) const INPUT: Shape = Shape {
    synonyms: &[
        ("enum", "allowed"),
        ("allowed_values", "allowed"),
        ("sensitive", "secret"),
        ("minimum", "min"),
        ("maximum", "max"),
    ],
    ..Shape::new(
        "an input",
        &[
            "type",
            "default",
            "secret",
            "description",
            "allowed",
            "pattern",
            "min",
            "max",
            "min_length",
            "max_length",
            "schema",
            "constraints",
            "constraint_description",
            "split",
            "spellings",
            "known_as",
        ],
    )
};

const CONSTRAINT: Shape = Shape {
    synonyms: INPUT.synonyms,
    ..Shape::new(
        "a constraint",
        &["allowed", "pattern", "min", "max", "min_length", "max_length", "schema", "description"],
    )
};

/// Each type, with JSON Schema's name for it and for its length.
pub(crate) const TYPES: [(&str, Option<&str>, Option<&str>); 7] = [
    ("string", Some("string"), Some("Length")),
    ("integer", Some("integer"), None),
    ("number", Some("number"), None),
    ("boolean", Some("boolean"), None),
    ("list", Some("array"), Some("Items")),
    ("map", Some("object"), Some("Properties")),
    ("any", None, None),
];

const TYPE_SYNONYMS: [(&str, &str); 6] = [
    ("str", "string"),
    ("int", "integer"),
    ("float", "number"),
    ("bool", "boolean"),
    ("array", "list"),
    ("object", "map"),
];

pub(super) fn read(entry: &Entry, report: &mut Report) -> Input {
    names::check_identifier(entry, "an input", report);
    let fields = report.fields(&entry.key, &entry.value, &INPUT);
    let kind = match fields.get("type") {
        Some(node) => type_name(node, report),
        None => fields.lacks(&["type"]).then_some("any"),
    };
    let default = fields.get("default").map(|node| Spanned {
        value: typed_constant("default", node, kind, report).unwrap_or(Value::Unknown),
        span: node.span.clone(),
    });
    let constraints = fields.get("constraint_description");
    let constraints = constraints.and_then(|node| report.prose("constraint_description", node));
    Input {
        span: entry.key_span.clone(),
        schema: kind.map(|kind| schema(kind, &fields, report)).unwrap_or_default().into(),
        default,
        secret: report.flag(&fields, "secret"),
        description: description(fields.get("description"), report),
        constraint_description: constraints.map(|text| text.trim_end().to_owned()),
    }
}

fn type_name(node: &Node, report: &mut Report) -> Option<&'static str> {
    let name = report.text("type", node)?;
    let known = TYPES.map(|(name, ..)| name);
    let found = known.into_iter().find(|known| *known == name);
    if found.is_none() {
        let meant = TYPE_SYNONYMS.iter().find(|(word, _)| *word == name).map_or(name, |it| it.1);
        let error = Diagnostic::error("bad-value", format!("`{name}` is not a type of input"));
        let error = error.at(&node.span).suggest(meant, known);
        report.0.push(Diagnostic { help: pasted(name).or(error.help), ..error });
    }
    found
}

/// The type settles what only the spelling knows: that `True` is text, or `0.50` a number.
fn typed_constant(
    key: &str,
    node: &Node,
    kind: Option<&str>,
    report: &mut Report,
) -> Option<Value> {
    let number = node.scalar().and_then(|scalar| scalar.number());
    match (kind, node.text(), number) {
        (Some("string"), Some(text), _) if !expressions::has_expression(node) => {
            Some(Value::String(text.to_owned()))
        }
        (Some("number" | "integer"), _, Some(number)) => Some(Value::Number(number)),
        _ => expressions::constant(key, node, report),
    }
}

fn schema(kind: &str, fields: &Fields, report: &mut Report) -> Map<String, Json> {
    let (_, json_type, _) = TYPES.into_iter().find(|it| it.0 == kind).unwrap_or_default();
    let mut schema: Map<_, _> =
        json_type.map(|name| ("type".to_owned(), name.into())).into_iter().collect();
    constrain(&mut schema, kind, fields, report);
    schema.extend(spellings::read(kind, fields, report));
    let Some(node) = fields.get("constraints") else { return schema };
    let help = "start each with `-`, as in `- { min: 1, description: at least one }`";
    let items = node.items().or_else(|| report.mismatch("constraints", node, "a list", help));
    for item in items.unwrap_or_default() {
        let (mut more, fields) = (Map::new(), report.fields("a constraint", item, &CONSTRAINT));
        constrain(&mut more, kind, &fields, report);
        let words = description(fields.get("description"), report);
        more.extend(words.map(|words| ("x-help".to_owned(), words.into())));
        also(&mut schema, more.into());
    }
    schema
}

fn constrain(schema: &mut Map<String, Json>, kind: &str, fields: &Fields, report: &mut Report) {
    let (_, _, length) = TYPES.into_iter().find(|it| it.0 == kind).unwrap_or_default();
    let mut constraints = Constraints { kind, fields, report, schema };
    constraints.allowed();
    constraints.pattern();
    constraints.range();
    constraints.length(length.unwrap_or_default());
    for entry in fields.get("schema").map_or(&[][..], |node| report.entries("schema", node)) {
        add_keyword(schema, &entry.key, entry.value.to_json());
    }
}

/// One that is there already holds too.
fn add_keyword(schema: &mut Map<String, Json>, keyword: &str, value: Json) {
    match (schema.get_mut(keyword), value) {
        (None, value) => _ = schema.insert(keyword.to_owned(), value),
        (Some(Json::Object(items)), Json::Object(more)) if keyword == "items" => {
            more.into_iter().for_each(|(keyword, value)| add_keyword(items, &keyword, value));
        }
        (_, value) => also(schema, serde_json::json!({ keyword: value })),
    }
}

/// An `allOf` that is no list is refused with the rest of the schema.
fn also(schema: &mut Map<String, Json>, more: Json) {
    if let Json::Array(all) = schema.entry("allOf").or_insert_with(|| Json::Array(Vec::new())) {
        all.push(more);
    }
}

/// Whether an input of type `kind` can have this value, or for a list, this item.
pub(crate) fn suits(kind: &str, value: &Json) -> bool {
    match kind {
        "string" => value.is_string(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "map" => value.is_object(),
        _ => true,
    }
}

struct Constraints<'a> {
    kind: &'a str,
    fields: &'a Fields<'a>,
    report: &'a mut Report,
    schema: &'a mut Map<String, Json>,
}

impl<'a> Constraints<'a> {
    /// JSON Schema would ignore a constraint on another type than these.
    fn for_types(&mut self, key: &str, kinds: &[&str]) -> Option<&'a Node> {
        let entry = self.fields.entry(key)?;
        if kinds.contains(&self.kind) {
            return Some(&entry.value);
        }
        let message = format!("`{key}` means nothing for an input of type `{}`", self.kind);
        let help = format!("remove it, or set `type` to `{}`", kinds.join("` or `"));
        self.report.error("misplaced-key", message, &entry.key_span, help);
        None
    }

    fn allowed(&mut self) -> Option<()> {
        let node = self.fields.get("allowed")?;
        let Some(items) = node.items().filter(|items| !items.is_empty()) else {
            let (message, help) = ("`allowed` must list one value or more", "write `[small, big]`");
            self.report.error("bad-value", message, &node.span, help);
            return None;
        };
        let values: Vec<_> = items.iter().map(|item| self.allowed_value(item)).collect();
        let values = values.into_iter().collect::<Option<Json>>()?;
        match self.kind {
            "list" => self.schema.insert("items".into(), serde_json::json!({ "enum": values })),
            _ => self.schema.insert("enum".into(), values),
        };
        Some(())
    }

    fn allowed_value(&mut self, node: &Node) -> Option<Json> {
        let value = typed_constant("allowed", node, Some(self.kind), self.report)?.reveal();
        let fits = suits(self.kind, &value);
        if !fits {
            let message = format!("an input of type `{}` can never have this value", self.kind);
            self.report.error("wrong-type", message, &node.span, "remove it, or change `type`");
        }
        fits.then_some(value)
    }

    fn pattern(&mut self) -> Option<()> {
        let node = self.for_types("pattern", &["string"])?;
        let pattern = self.report.prose("pattern", node)?;
        if let Err(error) = regex::Regex::new(pattern) {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            let message = format!("`pattern` is not a regular expression: {cause}");
            self.report.error("bad-value", message, &node.span, "write it in RE2 syntax");
            return None;
        }
        self.schema.insert("pattern".into(), pattern.into());
        Some(())
    }

    fn range(&mut self) {
        let bounds = ["min", "max"].map(|key| {
            let node = self.for_types(key, &["integer", "number"])?;
            let number = node.scalar().and_then(|scalar| scalar.number());
            let help = "write digits, such as `1` or `0.5`";
            number.or_else(|| self.report.mismatch(key, node, "a number", help)).map(Json::from)
        });
        self.bounds(["min", "max"], ["minimum".into(), "maximum".into()], bounds);
    }

    fn length(&mut self, measure: &str) {
        let keys = ["min_length", "max_length"];
        let bounds = keys.map(|key| {
            let node = self.for_types(key, &["string", "list", "map"])?;
            self.report.whole(key, node, 0).map(Json::from)
        });
        self.bounds(keys, [format!("min{measure}"), format!("max{measure}")], bounds);
    }

    fn bounds(&mut self, [low, high]: [&str; 2], keywords: [String; 2], bounds: [Option<Json>; 2]) {
        if let ([Some(least), Some(most)], Some(node)) = (&bounds, self.fields.get(low))
            && least.as_f64() > most.as_f64()
        {
            let message = format!("`{low}` is above `{high}`, so no value fits");
            return self.report.error("bad-value", message, &node.span, "swap them, or change one");
        }
        self.schema.extend(keywords.into_iter().zip(bounds).filter_map(|(it, at)| Some((it, at?))));
    }
}
