//! Inputs: their types, constraints and defaults.

use indexmap::IndexMap;
use mortise_model::blueprint::{Blueprint, Given, Input};
use mortise_model::{Diagnostic, Json, Span, Value};

use crate::schema::Schema;

/// What one input accepts.
pub struct InputRule {
    name: String,
    input: Input,
    schema: Option<Schema>,
    /// Fitted to the schema.
    pub default: Option<Value>,
}

impl InputRule {
    /// Checks the default too, even if it will not be used.
    pub fn new(name: &str, input: &Input, errors: &mut Vec<Diagnostic>) -> Self {
        let schema = Schema::new(input.schema.clone()).map_err(|why| {
            let message = format!("the constraints of the input `{name}` cannot be used: {why}");
            let found =
                Diagnostic::error("invalid-constraint", message).help("mend or remove them");
            errors.push(found.at(&input.span));
        });
        let mut rule = Self {
            name: name.to_owned(),
            input: input.clone(),
            schema: schema.ok(),
            default: None,
        };
        rule.default = input.default.as_ref().map(|default| match default.value {
            // A null default makes an input optional.
            Value::Null => Value::Null,
            _ => rule.admit(default.value.clone(), Some(&default.span), errors),
        });
        rule
    }

    /// The value as the input's type has it, or unknown if it breaks a constraint.
    pub fn admit(&self, value: Value, span: Option<&Span>, errors: &mut Vec<Diagnostic>) -> Value {
        if value == Value::Null && self.default == Some(Value::Null) {
            return value;
        }
        let mark = |value: Value| if self.input.secret { value.into_secret() } else { value };
        let mut value = mark(respell(value, &self.input.schema));
        let misfits = self.schema.as_ref().map(|it| it.fit(&mut value)).unwrap_or_default();
        if misfits.is_empty() {
            return value;
        }
        for misfit in misfits {
            let mut found = misfit.about(&format!("the input `{}`", self.name));
            found.code = "invalid-input".into();
            found.help = self.input.constraint_description.clone().or(found.help);
            errors.push(found.at(span.unwrap_or(&self.input.span)));
        }
        mark(Value::Unknown)
    }

    /// The value of an input that was given none.
    pub fn absent(&self) -> Value {
        let unknown = || self.admit(Value::Unknown, None, &mut Vec::new());
        self.default.clone().unwrap_or_else(unknown)
    }
}

/// Reads text in the ways that the schema's `x-split` and `x-spellings` allow.
fn respell(value: Value, schema: &Json) -> Value {
    let text = match &value {
        Value::Secret(inner) => return respell(Value::clone(inner), schema).into_secret(),
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Bool(flag) => flag.to_string(),
        _ => return value,
    };
    if let Some(meant) = schema["x-spellings"].get(text.to_lowercase()) {
        return meant.clone().into();
    }
    let split = &schema["x-split"];
    match split["on"].as_str() {
        None => value,
        Some(_) if text.is_empty() => split["empty"].clone().into(),
        Some(separator) => {
            let item =
                |it: &str| Value::String(if split["trim"] == true { it.trim() } else { it }.into());
            Value::List(text.split(separator).map(item).collect())
        }
    }
}

pub fn unknown_input(name: &str, blueprint: &Blueprint, span: Option<&Span>) -> Diagnostic {
    let found = Diagnostic::error("unknown-input", format!("there is no input `{name}`"))
        .suggest(name, blueprint.inputs.keys().map(String::as_str));
    match span {
        Some(span) => found.at(span),
        None => found,
    }
}

/// The top blueprint's inputs. One with no value is unknown, and an error if all are `required`.
pub fn resolve_inputs(
    blueprint: &Blueprint,
    given: &IndexMap<String, Given>,
    required: bool,
    errors: &mut Vec<Diagnostic>,
) -> IndexMap<String, Value> {
    for (name, given) in given.iter().filter(|(name, _)| !blueprint.inputs.contains_key(*name)) {
        errors.push(unknown_input(name, blueprint, given.span.as_ref()));
    }
    let resolve = |(name, input): (&String, &Input)| {
        let rule = InputRule::new(name, input, errors);
        let value = match given.get(name) {
            Some(given) => rule.admit(given.value.clone().into(), given.span.as_ref(), errors),
            None => {
                if required && input.default.is_none() {
                    let message = format!("the input `{name}` has no value");
                    let help = format!("give one with `-i {name}=VALUE` or `--inputs FILE`");
                    let found = Diagnostic::error("missing-input", message).help(help);
                    errors.push(found.at(&input.span));
                }
                rule.absent()
            }
        };
        (name.clone(), value)
    };
    blueprint.inputs.iter().map(resolve).collect()
}
