//! Writes a rule, which the model holds as an expression that fails if it is broken.

use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Value};

use super::values::{Place, Values};
use super::yaml::Yaml;

/// None if it cannot fail.
pub(super) fn write(rule: &Expr, values: &mut Values) -> Option<Yaml> {
    let (test, error) = match requirement(rule) {
        Some((test, error)) => (test, Some(error)),
        None => (Expr::formula("[it] != null", &[("it", rule)], &rule.span), None),
    };
    let test = Some(values.prepared(&test)).filter(|test| test.as_flag() != Some(true))?;
    let mut keys = vec![("require".to_owned(), values.write(test, Place::new("rule", "test")))];
    let words =
        [("message", error.map(|it| &it.message)), ("help", error.and_then(|it| it.help.as_ref()))];
    keys.extend(
        words.into_iter().filter_map(|(key, text)| Some((key.to_owned(), Yaml::text(text?)))),
    );
    if error.is_some_and(|it| !it.is_error()) {
        keys.push(("warn".to_owned(), Yaml::word(true)));
    }
    Some(Yaml::Block(keys))
}

/// What must hold for it not to fail, if it has only one way to.
fn requirement(rule: &Expr) -> Option<(Expr, &Diagnostic)> {
    if let Some(error) = rule.as_refusal() {
        return Some((Expr::literal(Value::Bool(false), &rule.span), error));
    }
    let (code, test, inner) = match (rule.as_conditional(), rule.as_and()) {
        (Some([test, passes, inner]), _) if passes.as_flag().is_some() => {
            ("test || inner", test, inner)
        }
        (Some([test, inner, passes]), _) if passes.as_flag().is_some() => {
            ("!test || inner", test, inner)
        }
        (_, Some([test, inner])) => ("!test || inner", test, inner),
        _ => return None,
    };
    let (inner, error) = requirement(inner)?;
    Some((Expr::formula(code, &[("test", test), ("inner", &inner)], &rule.span), error))
}
