//! Conditions and rules. A condition is written out wherever it is used.

use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Span, Value};

use super::calls::Call;
use super::description;
use super::functions::{Place, Translator};
use crate::document::{Entry, Node};
use crate::fields::Shape;

const RULE: Shape = Shape::new("a rule", &["RuleCondition", "Assertions"]);
const ASSERTION: Shape = Shape::new("an assertion", &["Assert", "AssertDescription"]);

impl Translator<'_> {
    /// The condition whose name `node` is.
    pub fn condition_called(&mut self, node: &Node) -> Expr {
        let name = node.text().filter(|_| node.tag.as_deref().is_none_or(|it| it == "!Condition"));
        if name.is_none() {
            let help = "define it under `Conditions`, and write its name here";
            self.report.error("wrong-type", "this must be a condition's name", &node.span, help);
        }
        let condition = name.and_then(|name| self.named_condition(name, &node.span));
        condition.unwrap_or_else(|| Expr::unknown(&node.span))
    }

    pub fn named_condition(&mut self, name: &str, at: &Span) -> Option<Expr> {
        let conditions = &self.template.conditions;
        let Some(node) = conditions.get(name) else {
            let error =
                Diagnostic::error("unknown-reference", format!("there is no condition `{name}`"));
            self.report.0.push(error.at(at).suggest(name, conditions.keys().copied()));
            return None;
        };
        if self.trail.iter().any(|outer| outer == name) {
            let message = format!("the condition `{name}` needs itself");
            self.report.error("cycle", message, at, "remove this link, or another in the cycle");
            return None;
        }
        self.write_again(name, node, at, Self::test)
    }

    /// Reads a node that a name stands for, within the bounds on repetition.
    pub fn write_again(
        &mut self,
        name: &str,
        node: &Node,
        at: &Span,
        read: fn(&mut Self, &Node) -> Expr,
    ) -> Option<Expr> {
        self.repeat(weight(node), at)?;
        self.trail.push(name.to_owned());
        let expr = read(self, node);
        self.trail.pop();
        Some(expr)
    }

    fn test(&mut self, node: &Node) -> Expr {
        // Heat takes a condition's name alone.
        let name = node.text().filter(|_| node.tag.is_none());
        if name.is_some_and(|name| self.template.conditions.contains_key(name)) {
            return self.condition_called(node);
        }
        let node = match node.entries() {
            Some([only]) if *only.key == *"Condition" && node.tag.is_none() => {
                &Node { tag: Some("!Condition".into()), ..only.value.clone() }
            }
            _ => node,
        };
        let test = self.within(Place::Condition, |this| this.text(node));
        match Call::of(node).map(|call| call.name) {
            Some("And" | "Or" | "Not" | "Equals" | "Condition") => test,
            _ => Expr::formula("bool(it)", &[("it", &test)], &node.span),
        }
    }

    /// The functions that give a boolean.
    pub fn logic(&mut self, call: &Call) -> Option<Expr> {
        match call.name {
            "Equals" => self.formula::<2>(call, "[VALUE, VALUE]", "a == b"),
            "Contains" => self.formula::<2>(call, "[LIST, TEXT]", "b in a"),
            "EachMemberEquals" => self.formula::<2>(call, "[LIST, TEXT]", "a.all(item, item == b)"),
            "EachMemberIn" => self.formula::<2>(call, "[LIST, LIST]", "a.all(item, item in b)"),
            "Condition" => Some(self.condition_called(&call.argument)),
            "Not" => {
                let [test] = self.arguments(call, "[CONDITION]")?.map(|it| self.test(it));
                Some(Expr::formula("!it", &[("it", &test)], call.span))
            }
            name => {
                let tests = call.argument.items().filter(|items| !items.is_empty());
                let tests = tests.or_else(|| self.misused(call, "[CONDITION, CONDITION]"))?;
                let tests = Expr::list(tests.iter().map(|it| self.test(it)), call.span);
                let code =
                    if name == "And" { "it.all(test, test)" } else { "it.exists(test, test)" };
                Some(Expr::formula(code, &[("it", &tests)], call.span))
            }
        }
    }

    /// An expression for each of its assertions, which fails if that does.
    pub fn rule(&mut self, entry: &Entry) -> Vec<Expr> {
        let fields = self.report.fields(&entry.key, &entry.value, &RULE);
        let applies = fields.get("RuleCondition").map(|node| self.test(node));
        let assertions = fields.get("Assertions").and_then(Node::items);
        if assertions.is_none() && !fields.is_mistaken("Assertions") {
            let message = format!("the rule `{}` has no list of `Assertions`", entry.key);
            self.report.error("missing-key", message, &entry.key_span, "add `- Assert: CONDITION`");
        }
        let guarded = |rule: Expr| match &applies {
            Some(applies) => applies.clone().and(rule),
            None => rule,
        };
        let assertions = assertions.into_iter().flatten();
        assertions.filter_map(|node| self.assertion(&entry.key, node)).map(guarded).collect()
    }

    fn assertion(&mut self, rule: &str, node: &Node) -> Option<Expr> {
        let before = self.report.0.len();
        let fields = self.report.fields("an assertion", node, &ASSERTION);
        if fields.lacks(&["Assert"]) {
            self.report.error("missing-key", "this asserts nothing", &node.span, "add `Assert`");
        }
        let test = fields.get("Assert")?;
        // Templates of AWS's own have other keys here, and deploy.
        for stray in &mut self.report.0[before..] {
            stray.severity = mortise_model::Severity::Warning;
        }
        let help = description(fields.get("AssertDescription"), self.report);
        let error =
            Diagnostic::error("invalid-input", format!("the parameters break the rule `{rule}`"));
        let error = error.at(&test.span).help(help.unwrap_or("give values that meet it".into()));
        let holds = Expr::literal(Value::Bool(true), &test.span);
        Some(Expr::conditional(
            self.test(test),
            holds,
            Expr::refusal(error, &test.span),
            &test.span,
        ))
    }
}

fn weight(node: &Node) -> usize {
    let values = node.entries().into_iter().flatten().map(|entry| &entry.value);
    let children: usize = node.items().into_iter().flatten().chain(values).map(weight).sum();
    1 + node.text().map_or(0, |text| text.len() / 16) + children
}
