//! CEL's loops: `map`, `filter`, `all`, `exists` and `exists_one`.

use super::Expr;
use super::evaluate::{Evaluation, mark};
use crate::{Diagnostic, Value};

/// The operands are what to loop over, then a test, then for `map` a result. Only `map` may
/// have no test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Map,
    Filter,
    All,
    Exists,
    ExistsOne,
}

impl Evaluation<'_> {
    pub(super) fn comprehension(&mut self, kind: Kind, operands: &[Expr]) -> Value {
        let (range, body) = (&operands[0], &operands[1..]);
        let mut secret = false;
        let items = match self.exposed(range, &mut secret) {
            Value::List(items) => items,
            Value::Map(entries) => entries.into_keys().map(Value::String).collect(),
            other => {
                if other != Value::Unknown {
                    let message = format!("cannot loop over {}", other.kind());
                    let error = Diagnostic::error("wrong-type", message);
                    self.fail(error.help("give a list or a map, such as `range(3)`"), &range.span);
                }
                // One turn with an unknown item shows the scope what the body refers to.
                let turn =
                    self.speculate(|this| this.turn(kind, body, Value::Unknown, &mut secret));
                return mark(Value::Unknown, secret || turn.1.has_secret());
            }
        };
        let (secret_items, errors_before) = (secret, self.errors.len());
        let (mut kept, mut known) = (Vec::new(), true);
        for item in items {
            let (passed, result) = self.turn(kind, body, mark(item, secret_items), &mut secret);
            match (kind, passed) {
                // The other items would mostly repeat the mistake.
                _ if self.errors.len() > errors_before || self.exhausted() => {
                    return Value::Unknown;
                }
                (Kind::All, Some(false)) => return mark(Value::Bool(false), secret),
                (Kind::Exists, Some(true)) => return mark(Value::Bool(true), secret),
                (_, Some(true)) => kept.push(result),
                (_, Some(false)) => {}
                (_, None) => known = false,
            }
        }
        let value = match kind {
            _ if !known => Value::Unknown,
            Kind::Map | Kind::Filter => Value::List(kept),
            Kind::All => Value::Bool(true),
            Kind::Exists => Value::Bool(false),
            Kind::ExistsOne => Value::Bool(kept.len() == 1),
        };
        mark(value, secret)
    }

    /// Whether the item passes the test, and what it becomes.
    fn turn(
        &mut self,
        kind: Kind,
        body: &[Expr],
        item: Value,
        secret: &mut bool,
    ) -> (Option<bool>, Value) {
        let (test, result) = match kind {
            Kind::Map => (body[..body.len() - 1].first(), body.last()),
            _ => (body.first(), None),
        };
        self.variables.push(item);
        let passed = test.map_or(Some(true), |test| self.condition(test, secret));
        let result = match (passed, result) {
            (Some(true), Some(result)) => Some(self.item(result)),
            (None, Some(result)) => Some(self.speculate(|this| this.item(result))),
            _ => None,
        };
        let item = self.variables.pop();
        (passed, result.or(item).unwrap_or_default())
    }
}
