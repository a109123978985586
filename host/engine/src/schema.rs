//! Fitting a value to a JSON Schema, and saying in plain words where it does not fit.

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, ValidationError, Validator};
use mortise_model::diagnostic::nearest;
use mortise_model::expr::Expr;
use mortise_model::value::{Marked, child_pointer, pointer_segments};
use mortise_model::{Diagnostic, Json, Value};

pub struct Schema {
    source: Json,
    validator: Validator,
}

/// One place where a value does not fit.
pub struct Misfit {
    pub pointer: String,
    /// Its message follows the name of the value.
    found: Diagnostic,
    /// The types that would have fitted, if it is the type that is wrong.
    wanted: Vec<JsonType>,
    /// The required property that is not there.
    missing: Option<String>,
}

impl Schema {
    pub fn new(source: Json) -> Result<Self, String> {
        let validator = jsonschema::validator_for(&source).map_err(|error| error.to_string())?;
        Ok(Self { source, validator })
    }

    /// Converts what is only written in another way, such as `"8080"` for a number, and gives
    /// what still does not fit. An unknown part fits anything.
    pub fn fit(&self, value: &mut Value) -> Vec<Misfit> {
        loop {
            let misfits = self.misfits(&value.marked());
            let converted = misfits.iter().filter(|misfit| misfit.convert(value)).count();
            if converted == 0 {
                return without_echoes(misfits);
            }
        }
    }

    pub fn misfits(&self, value: &Marked) -> Vec<Misfit> {
        if self.validator.is_valid(&value.value) {
            return Vec::new();
        }
        let errors = self.validator.iter_errors(&value.value);
        errors.flat_map(|error| self.explain(&error, value)).collect()
    }

    fn explain(&self, error: &ValidationError<'_>, value: &Marked) -> Vec<Misfit> {
        let pointer = error.instance_path().as_str();
        if value.unknown.iter().any(|unknown| unknown == pointer) {
            return Vec::new();
        }
        let misfit =
            |pointer: String, found| Misfit { pointer, found, wanted: Vec::new(), missing: None };
        let secret = value.secret.iter().any(|it| within(pointer, it) || within(it, pointer));
        match error.kind() {
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                let explain_all = |errors: &Vec<ValidationError<'_>>| {
                    errors.iter().flat_map(|error| self.explain(error, value)).collect()
                };
                nearest_branch(pointer, context.iter().map(explain_all).collect(), error)
            }
            Kind::AdditionalProperties { unexpected }
            | Kind::UnevaluatedProperties { unexpected } => {
                let known = self.properties_beside(error);
                let unknown = |name: &String| {
                    let found = Diagnostic::error("unknown-property", "is not a known property");
                    misfit(child_pointer(pointer, name), found.suggest(name, known.clone()))
                };
                unexpected.iter().map(unknown).collect()
            }
            Kind::Required { property } => {
                let name = property.as_str().unwrap_or_default();
                let found = Diagnostic::error("missing-property", format!("needs `{name}`"));
                let misfit = misfit(pointer.to_owned(), found.help(format!("add `{name}`")));
                vec![Misfit { missing: Some(name.to_owned()), ..misfit }]
            }
            Kind::Type { kind } => {
                let wanted = match kind {
                    TypeKind::Single(one) => vec![*one],
                    TypeKind::Multiple(several) => several.iter().collect(),
                };
                vec![wrong_type(pointer, wanted, error)]
            }
            Kind::Enum { .. }
            | Kind::Constant { .. }
            | Kind::UniqueItems
            | Kind::OneOfMultipleValid { .. }
                if value.unknown.iter().any(|unknown| within(unknown, pointer)) =>
            {
                Vec::new()
            }
            kind => {
                let cause = if secret { error.masked().to_string() } else { error.to_string() };
                let mut found =
                    Diagnostic::error("invalid-value", format!("is not valid: {cause}"))
                        .help("give a value that meets this constraint");
                if let (Kind::Enum { options }, Some(given), false) =
                    (kind, error.instance().as_str(), secret)
                {
                    let options = options.as_array().into_iter().flatten();
                    found = found.suggest(given, options.filter_map(Json::as_str));
                }
                found.help = self.authors_help(error).or(found.help);
                vec![misfit(pointer.to_owned(), found)]
            }
        }
    }

    /// The `x-help` nearest above the keyword that failed.
    fn authors_help(&self, error: &ValidationError<'_>) -> Option<String> {
        let path = error.schema_path().as_str();
        let mut parents =
            path.rmatch_indices('/').filter_map(|(at, _)| self.source.pointer(&path[..at]));
        parents.find_map(|schema| schema["x-help"].as_str()).map(str::to_owned)
    }

    fn properties_beside(&self, error: &ValidationError<'_>) -> Vec<&str> {
        let (parent, _) = error.schema_path().as_str().rsplit_once('/').unwrap_or_default();
        let schema = self.source.pointer(parent).unwrap_or(&Json::Null);
        properties(schema).map(|(name, _)| name.as_str()).collect()
    }
}

/// The top-level properties that a schema lists.
pub fn properties(schema: &Json) -> impl Iterator<Item = (&String, &Json)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// A required property that is only misspelt is one mistake, not two.
fn without_echoes(mut misfits: Vec<Misfit>) -> Vec<Misfit> {
    let is_unknown = |it: &&Misfit| it.found.code == "unknown-property";
    let unknown: Vec<_> = misfits.iter().filter(is_unknown).map(|it| it.pointer.clone()).collect();
    misfits.retain(|misfit| {
        let Some(missing) = &misfit.missing else { return true };
        let mut siblings =
            unknown.iter().filter_map(|it| it.strip_prefix(&misfit.pointer)?.strip_prefix('/'));
        !siblings.any(|written| nearest(written, [missing.as_str()]).is_some())
    });
    misfits
}

fn within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Of the forms that a value may take, blames only the one that its author seems to have meant.
fn nearest_branch(
    pointer: &str,
    branches: Vec<Vec<Misfit>>,
    error: &ValidationError<'_>,
) -> Vec<Misfit> {
    let other_type = |it: &Misfit| it.pointer == pointer && !it.wanted.is_empty();
    let (others, meant): (Vec<_>, Vec<_>) =
        branches.into_iter().partition(|branch| branch.iter().any(other_type));
    meant.into_iter().min_by_key(Vec::len).unwrap_or_else(|| {
        let wanted = others.into_iter().flatten().filter(other_type).flat_map(|it| it.wanted);
        vec![wrong_type(pointer, wanted.collect(), error)]
    })
}

fn wrong_type(pointer: &str, wanted: Vec<JsonType>, error: &ValidationError<'_>) -> Misfit {
    let mut names: Vec<_> = wanted
        .iter()
        .filter_map(|wanted| match wanted {
            JsonType::Array => Some("a list"),
            JsonType::Boolean => Some("a boolean"),
            JsonType::Integer => Some("a whole number"),
            JsonType::Null => None,
            JsonType::Number => Some("a number"),
            JsonType::Object => Some("a map"),
            JsonType::String => Some("a string"),
        })
        .collect();
    names.dedup();
    let names = names.join(" or ");
    let given = Value::from(error.instance().clone().into_owned()).kind();
    let found = Diagnostic::error("wrong-type", format!("must be {names}, and is {given}"));
    Misfit {
        pointer: pointer.to_owned(),
        found: found.help(format!("write {names}")),
        wanted,
        missing: None,
    }
}

impl Misfit {
    /// Mends the value if it plainly means something of a wanted type.
    fn convert(&self, whole: &mut Value) -> bool {
        let Some(mut part) = whole.pointer_mut(&self.pointer) else { return false };
        while let Value::Secret(inner) = part {
            part = inner;
        }
        let wants = |wanted| self.wanted.contains(&wanted);
        *part = match &*part {
            Value::Number(number) if wants(JsonType::String) => Value::String(number.to_string()),
            Value::Bool(flag) if wants(JsonType::String) => Value::String(flag.to_string()),
            Value::String(text) => match serde_json::from_str(text) {
                Ok(parsed) if self.accepts(&parsed) => Value::from(parsed),
                _ => return false,
            },
            Value::Null if !self.wanted.is_empty() => return self.unset(whole),
            _ => return false,
        };
        true
    }

    fn accepts(&self, parsed: &Json) -> bool {
        self.wanted.iter().any(|wanted| match wanted {
            JsonType::Array => parsed.is_array(),
            JsonType::Boolean => parsed.is_boolean(),
            JsonType::Integer => parsed.is_i64() || parsed.is_u64(),
            JsonType::Number => parsed.is_number(),
            JsonType::Object => parsed.is_object(),
            JsonType::Null | JsonType::String => false,
        })
    }

    /// A property that is null counts as left out, so that a condition can leave it out.
    fn unset(&self, whole: &mut Value) -> bool {
        let Some((parent, _)) = self.pointer.rsplit_once('/') else { return false };
        let key = pointer_segments(&self.pointer).last().unwrap_or_default();
        match whole.pointer_mut(parent) {
            Some(Value::Map(entries)) => entries.shift_remove(&key).is_some(),
            _ => false,
        }
    }

    /// The diagnostic, about a part of `subject`, such as "the input `size`".
    pub fn about(&self, subject: &str) -> Diagnostic {
        let mut path = String::new();
        for segment in pointer_segments(&self.pointer) {
            path += &match segment.parse::<usize>() {
                Ok(index) => format!("[{index}]"),
                Err(_) if path.is_empty() => segment,
                Err(_) => format!(".{segment}"),
            };
        }
        let part = if path.is_empty() { path } else { format!("`{path}` of ") };
        let message = format!("{part}{subject} {}", self.found.message);
        Diagnostic { message, ..self.found.clone() }
    }

    /// As `about`, at the place in `written` that is at fault.
    pub fn locate(&self, subject: &str, written: &Expr) -> Diagnostic {
        let span = match self.found.code.as_str() {
            "unknown-property" => written.key_span_of(&self.pointer),
            _ => written.span_of(&self.pointer),
        };
        self.about(subject).at(span)
    }
}
