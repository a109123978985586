//! Templates in Jinja syntax.

use std::sync::Arc;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Enumerator, Object, ObjectRepr, Serde};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, Value};
use mortise_sdk::{Failure, Finding, Json, pointer, text};

type Vars = serde_json::Map<String, Json>;

/// A mistake in a template.
pub struct Fault {
    message: String,
    help: Option<&'static str>,
    line: u32,
}

pub fn render(saved: &[u8], vars: &Vars) -> Result<String, Fault> {
    let source = decode(saved)?;
    evaluate(&source, Serde(vars).into()).map_err(|error| Fault::of(&error))
}

/// The first mistake that is certain, though the values at the `unknown` pointers are not.
pub fn check(saved: &[u8], vars: &Vars, unknown: &[String]) -> Option<Fault> {
    if !unknown.iter().any(|place| place.starts_with("/vars")) {
        return render(saved, vars).err();
    }
    let source = match decode(saved) {
        Ok(source) => source,
        Err(fault) => return Some(fault),
    };
    let context = with_wildcards(&vars.clone().into(), "/vars", unknown);
    let error = evaluate(&source, context.clone()).err()?;
    let is_certain = match error.kind() {
        ErrorKind::SyntaxError | ErrorKind::UnknownFilter | ErrorKind::UnknownTest => true,
        ErrorKind::UndefinedError => names_a_missing_variable(&error, &source, &context),
        _ => false,
    };
    is_certain.then(|| Fault::of(&error))
}

/// Whitespace is treated as Ansible treats it, so that its templates give the same files.
fn evaluate(source: &str, context: Value) -> Result<String, Error> {
    let mut environment = Environment::new();
    environment
        .set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_debug(true);
    environment.render_str(source, context)
}

fn decode(saved: &[u8]) -> Result<String, Fault> {
    String::from_utf8(text::mend(saved)).map_err(|error| {
        let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        Fault {
            message: "this is not UTF-8 text".into(),
            help: Some("save it as UTF-8, or copy it as it is with `source`"),
            line: good.split(|byte| *byte == b'\n').count() as u32,
        }
    })
}

/// As against a value that is undefined only because it was computed from a wildcard.
fn names_a_missing_variable(error: &Error, source: &str, context: &Value) -> bool {
    let Some(expression) = error.detail().and_then(|detail| detail.split('`').nth(1)) else {
        return false;
    };
    let name = expression.split(['.', '[']).next().unwrap_or_default();
    let environment = Environment::empty();
    let is_free =
        |template: minijinja::Template| template.undeclared_variables(false).contains(name);
    environment.template_from_str(source).is_ok_and(is_free)
        && context.get_attr(name).is_ok_and(|value| value.is_undefined())
}

fn with_wildcards(value: &Json, place: &str, unknown: &[String]) -> Value {
    let inner = |key: &str, value| with_wildcards(value, &pointer(place, key), unknown);
    match value {
        _ if unknown.iter().any(|other| other == place) => Wildcard::nested(8),
        Json::Object(map) => {
            Value::from_pairs(map.iter().map(|(key, it)| (key.as_str(), inner(key, it))))
        }
        Json::Array(items) => {
            items.iter().enumerate().map(|(index, it)| inner(&index.to_string(), it)).collect()
        }
        _ => Serde(value).into(),
    }
}

/// Stands for an unknown value. It has every attribute and one item, so that a loop's body runs.
#[derive(Debug)]
struct Wildcard(Value);

impl Wildcard {
    /// It has to end somewhere, or it could not be printed or compared.
    fn nested(depth: usize) -> Value {
        (0..depth).fold(Value::from(""), |inner, _| Value::from_object(Self(inner)))
    }
}

impl Object for Wildcard {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, _key: &Value) -> Option<Value> {
        Some(self.0.clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(1)
    }
}

impl Fault {
    fn of(error: &Error) -> Self {
        let message = match (error.kind(), error.detail()) {
            (ErrorKind::UndefinedError, Some(detail)) => detail.to_owned(),
            (kind, Some(detail)) => format!("{kind}: {detail}"),
            (kind, None) => kind.to_string(),
        };
        let help = (error.kind() == ErrorKind::UndefinedError)
            .then_some("set it in `vars`, or give it a `| default(...)`");
        Self { message, help, line: error.line().unwrap_or(1) as u32 }
    }

    /// An inline template has no path, so its line goes in the message.
    pub fn into_finding(self, path: Option<String>) -> Finding {
        let line = self.line;
        let finding = Finding::of("bad-template", self.into_failure(path.clone()));
        match path {
            Some(path) => finding.in_file(path, line),
            None => finding,
        }
    }

    pub fn into_failure(self, path: Option<String>) -> Failure {
        let name = path.map_or_else(|| "the template".to_owned(), |path| format!("`{path}`"));
        let failure = Failure::invalid(format!("line {} of {name}: {}", self.line, self.message));
        self.help.into_iter().fold(failure, Failure::hint)
    }
}
