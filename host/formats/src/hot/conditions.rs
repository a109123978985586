//! Conditions, which are written out in full wherever they are used.

use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Json, Span, Value};

use super::declarations::Declaration;
use super::null;
use super::translator::{Context, Translator};
use super::versions::Version;
use crate::document::{Entry, Node};
use crate::fields::Report;
use crate::foreign::scalars;

impl Translator<'_> {
    /// A boolean, a condition's name, or one of the functions that give a boolean.
    pub fn condition(&mut self, node: &Node) -> Expr {
        self.deeper(node, |this| {
            if let Some([call]) = node.entries() {
                return this.within(Context::Condition, |this| this.test(call));
            }
            match node.scalar().map(|it| scalars::scalar(it, node, &mut Report::default())) {
                Some(Json::Bool(flag)) => Some(Expr::literal(Value::Bool(flag), &node.span)),
                Some(Json::String(name)) => Some(this.named_condition(&name, &node.span)),
                _ => {
                    let help = "write a condition's name, or a function such as `equals`";
                    this.report.mismatch(
                        "condition",
                        node,
                        "a name, a boolean or one function",
                        help,
                    )
                }
            }
        })
    }

    pub fn named_condition(&mut self, name: &str, at: &Span) -> Expr {
        let conditions = &self.template.conditions;
        let Some(node) = conditions.get(name) else {
            let error =
                Diagnostic::error("unknown-reference", format!("there is no condition `{name}`"));
            self.report.0.push(error.at(at).suggest(name, conditions.keys().map(String::as_str)));
            return Expr::unknown(at);
        };
        self.again(name.to_owned(), at, |this| this.condition(node))
    }

    /// `value`, or null where the resource's condition is false.
    pub fn if_made(&mut self, it: &Declaration, value: Expr) -> Expr {
        let Some(condition) = &it.condition else { return value };
        let span = value.span.clone();
        Expr::conditional(self.condition(condition), value, null(&span), &span)
    }

    pub fn choose(&mut self, call: &Entry) -> Option<Expr> {
        let span = &call.key_span;
        let (test, then, otherwise) = match call.value.items() {
            Some([test, then, otherwise]) => (test, then, self.value(otherwise)),
            Some([test, then]) => {
                let early =
                    self.template.version.lacks(Version::WALLABY, "an `if` with two arguments");
                self.report.0.extend(early.map(|it| it.at(span)));
                (test, then, null(span))
            }
            _ => return self.misused(call, "[CONDITION, IF_TRUE, IF_FALSE]"),
        };
        Some(Expr::conditional(self.condition(test), self.value(then), otherwise, span))
    }

    fn test(&mut self, call: &Entry) -> Option<Expr> {
        let span = &call.key_span;
        match (&*call.key, call.value.items()) {
            ("not", _) => Some(Expr::formula("!it", &[("it", &self.condition(&call.value))], span)),
            ("equals", Some([a, b])) => {
                Some(Expr::formula("a == b", &[("a", &self.value(a)), ("b", &self.value(b))], span))
            }
            ("equals", _) => self.misused(call, "[ONE, OTHER]"),
            (name @ ("and" | "or"), Some(tests @ [_, _, ..])) => {
                let tests: Vec<_> = tests.iter().map(|it| self.condition(it)).collect();
                Some(combine(if name == "and" { "a && b" } else { "a || b" }, &tests, span))
            }
            ("and" | "or", _) => self.misused(call, "[CONDITION, CONDITION, ...]"),
            ("get_param", _) => self.function(call),
            ("contains" | "yaql", _) => {
                self.template.version.require(Version::PIKE, call, self.report);
                self.function(call)
            }
            (other, _) => {
                let help = "use `equals`, `not`, `and`, `or`, `contains` or `get_param`";
                self.report.error(
                    "bad-function",
                    format!("`{other}` cannot be a condition"),
                    span,
                    help,
                );
                None
            }
        }
    }
}

/// By halves, so that a long list makes no deep expression.
fn combine(code: &'static str, tests: &[Expr], span: &Span) -> Expr {
    if let [only] = tests {
        return only.clone();
    }
    let (a, b) = tests.split_at(tests.len() / 2);
    Expr::formula(code, &[("a", &combine(code, a, span)), ("b", &combine(code, b, span))], span)
}
