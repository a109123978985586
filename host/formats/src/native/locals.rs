//! `locals`: expressions with names, which are written out wherever they are used.

use indexmap::IndexMap;
use mortise_model::expr::{Expr, ExprKind, Substitute};
use mortise_model::{Diagnostic, Limits, Value};

use super::{expressions, names};
use crate::document::{Entry, past_limit};
use crate::fields::Report;

pub(crate) const ROOT: &str = "locals";

/// Evaluation recurses, so a local may be no deeper than one expression.
const DEEPEST: usize = 128;

pub(super) struct Locals<'a> {
    /// Each with its weight.
    known: IndexMap<&'a str, (Expr, usize)>,
    all: &'a [Entry],
    limits: &'a Limits,
    /// How many values have been written out.
    added: usize,
}

impl<'a> Locals<'a> {
    /// Each sees only those above it, so there can be no cycle.
    pub fn read(entries: &'a [Entry], limits: &'a Limits, report: &mut Report) -> Self {
        let mut locals = Self { known: IndexMap::new(), all: entries, limits, added: 0 };
        for entry in entries {
            names::check_identifier(entry, "a local", report);
            let mut value = expressions::value(&entry.value, report);
            locals.write_out(&mut value, report);
            if depth(&value) > DEEPEST {
                let message = format!("`{}` is nested more than {DEEPEST} deep", entry.key);
                report.error(
                    "limit-exceeded",
                    message,
                    &entry.key_span,
                    "build it from fewer locals",
                );
                value = Expr::unknown(&entry.key_span);
            }
            let weight = weight(&value);
            locals.known.insert(&entry.key, (value, weight));
        }
        locals
    }

    pub fn write_out(&mut self, expr: &mut Expr, report: &mut Report) {
        expr.substitute(&mut |reference| {
            let ExprKind::Reference(named) = &reference.kind else { return None };
            (named.root == ROOT).then(|| match self.find(named.path.first()) {
                Ok(value) => Substitute { value, steps: 1 },
                Err(error) => {
                    report.0.extend(error.map(|error| error.at(&reference.span)));
                    Substitute { value: Expr::unknown(&reference.span), steps: named.path.len() }
                }
            })
        });
    }

    /// The error is None once the limit has been reported.
    fn find(&mut self, step: Option<&Expr>) -> Result<Expr, Option<Box<Diagnostic>>> {
        let unknown = |message: String| Diagnostic::error("unknown-reference", message);
        let Some(name) = step.and_then(Expr::as_text) else {
            let error = unknown("this does not name one local".to_owned());
            return Err(Some(error.help("write its name out, as in `locals.sizes`").into()));
        };
        let Some((value, weight)) = self.known.get(name) else {
            let error = match self.all.iter().any(|entry| *entry.key == *name) {
                true => unknown(format!("the local `{name}` is not above this one"))
                    .help("a local can use only those that are written before it"),
                false => unknown(format!("there is no local `{name}`"))
                    .suggest(name, self.known.keys().copied()),
            };
            return Err(Some(error.into()));
        };
        let (limit, before) = (self.limits.alias_nodes, self.added);
        self.added = before.saturating_add(*weight);
        if self.added > limit {
            let what = format!("locals add more than {limit} values");
            return Err(
                (before <= limit).then(|| past_limit(what, "repeat less", "alias_nodes").into())
            );
        }
        Ok(value.clone())
    }
}

fn depth(expr: &Expr) -> usize {
    1 + expr.parts().into_iter().map(depth).max().unwrap_or(0)
}

/// As an alias's: one for each value, and one for each 64 bytes of text.
fn weight(expr: &Expr) -> usize {
    let own = match &expr.kind {
        ExprKind::Literal(Value::String(text)) => 1 + text.len() / 64,
        ExprKind::Map(entries) => 1 + entries.keys().map(|key| key.len() / 64).sum::<usize>(),
        _ => 1,
    };
    own + expr.parts().into_iter().map(weight).sum::<usize>()
}
