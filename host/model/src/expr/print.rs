//! Writes an expression as text that reads back as one with the same value.

use std::collections::HashSet;
use std::fmt::Write as _;

use cel::common::ast::operators as names;

use super::comprehension::Kind;
use super::{Computed, Expr, ExprKind, Operation, is_identifier};
use crate::Value;

/// How tightly an operator holds its operands, from the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Conditional,
    Or,
    And,
    Relation,
    Sum,
    Product,
    Sign,
    Whole,
}

/// These read as sentences with their first argument in front.
const METHODS: [&str; 4] = ["contains", "endsWith", "matches", "startsWith"];

impl Expr {
    /// CEL, for [`Expr::parse_bare`]. Each reference's root must be a name that CEL allows.
    pub fn to_code(&self) -> String {
        let mut roots = HashSet::new();
        self.references(&mut |root, _, _| _ = roots.insert(root.to_owned()));
        Printer { roots, loops: 0 }.any(self).0
    }

    /// Text with `${{ }}` in it, for [`Expr::parse_template`].
    pub fn to_template(&self) -> String {
        let parts = match &self.kind {
            ExprKind::Template(parts) if parts.iter().filter(|it| !is_blank(it)).count() > 1 => {
                parts.as_slice()
            }
            _ => std::slice::from_ref(self),
        };
        let (mut written, mut text) = (String::new(), String::new());
        for part in parts {
            if let Some(more) = part.as_text() {
                text.push_str(more);
                continue;
            }
            // A `$` just before `${{` would make text of it.
            let (plain, dollars) = text.split_at(text.trim_end_matches('$').len());
            written.push_str(&escape(plain));
            if !dollars.is_empty() {
                _ = write!(written, "${{{{ '{dollars}' }}}}");
            }
            _ = write!(written, "${{{{ {} }}}}", part.to_code());
            text.clear();
        }
        written + &escape(&text)
    }
}

/// Text as it must be written where `${{` would start an expression.
pub fn escape(text: &str) -> String {
    text.replace("${{", "$${{")
}

fn is_blank(part: &Expr) -> bool {
    part.as_text() == Some("")
}

struct Printer {
    /// The names that no loop's variable may hide.
    roots: HashSet<String>,
    loops: usize,
}

type Printed = (String, Binding);

impl Printer {
    fn any(&mut self, expr: &Expr) -> Printed {
        let code = match &expr.kind {
            ExprKind::Literal(value) => literal(value),
            ExprKind::List(items) => format!("[{}]", self.all(items)),
            ExprKind::Map(entries) => {
                let entries = entries.iter();
                braces(entries.map(|(key, it)| (quoted(key), self.any(&it.value).0)))
            }
            ExprKind::Template(parts) => return self.template(parts),
            ExprKind::Reference(reference) => reference.root.clone() + &self.path(&reference.path),
            ExprKind::Computed(computed) => return self.computed(computed),
        };
        let binding = if code.starts_with('-') { Binding::Sign } else { Binding::Whole };
        (code, binding)
    }

    /// In brackets if it holds together less tightly than `least`.
    fn operand(&mut self, expr: &Expr, least: Binding) -> String {
        match self.any(expr) {
            (code, binding) if binding < least => format!("({code})"),
            (code, _) => code,
        }
    }

    /// What a `.` or a `[` can follow. A number's own `.` would take the next one's place.
    fn subject(&mut self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Literal(Value::Number(_)) => format!("({})", self.any(expr).0),
            _ => self.operand(expr, Binding::Whole),
        }
    }

    fn all(&mut self, items: &[Expr]) -> String {
        items.iter().map(|item| self.any(item).0).collect::<Vec<_>>().join(", ")
    }

    fn path(&mut self, steps: &[Expr]) -> String {
        let step = |step: &Expr| match step.as_text() {
            Some(name) if is_identifier(name) => format!(".{name}"),
            _ => format!("[{}]", self.any(step).0),
        };
        steps.iter().map(step).collect()
    }

    fn template(&mut self, parts: &[Expr]) -> Printed {
        let code = match parts {
            [] => quoted(""),
            [only] => format!("string({})", self.any(only).0),
            _ => format!("join([{}])", self.all(parts)),
        };
        (code, Binding::Whole)
    }

    fn variable(&self, depth: usize) -> String {
        let mut name = if depth == 0 { "item".to_owned() } else { format!("item{}", depth + 1) };
        while self.roots.contains(&name) {
            name.push('_');
        }
        name
    }

    fn computed(&mut self, Computed { operation, operands }: &Computed) -> Printed {
        let code = match operation {
            Operation::Variable(depth) => self.variable(*depth) + &self.path(operands),
            Operation::Select => self.subject(&operands[0]) + &self.path(&operands[1..]),
            Operation::Has => return self.presence(&operands[0]),
            Operation::Conditional => {
                let [test, then] = [0, 1].map(|at| self.operand(&operands[at], Binding::Or));
                let otherwise = self.any(&operands[2]).0;
                return (format!("{test} ? {then} : {otherwise}"), Binding::Conditional);
            }
            Operation::And => return self.infix("&&", Binding::And, operands),
            Operation::Or => return self.infix("||", Binding::Or, operands),
            Operation::Map => {
                let entries = operands.as_chunks().0.iter();
                braces(entries.map(|[key, it]| (self.operand(key, Binding::Or), self.any(it).0)))
            }
            Operation::Comprehension(kind) => self.comprehension(*kind, operands),
            Operation::Call(function) => return self.call(function.name, operands),
            Operation::Refuse(error) => {
                let words = [&error.message].into_iter().chain(&error.help);
                format!("fail({})", words.map(|it| quoted(it)).collect::<Vec<_>>().join(", "))
            }
        };
        (code, Binding::Whole)
    }

    /// `has` takes only a path that ends in `.name`, and a local can give it any other.
    fn presence(&mut self, tested: &Expr) -> Printed {
        let whole = self.any(tested).0;
        let Some(last) = tested.parts().pop().filter(|it| !it.as_text().is_some_and(is_identifier))
        else {
            return (format!("has({whole})"), Binding::Whole);
        };
        let key = format!("[{}]", self.any(last).0);
        let parent = whole.strip_suffix(&key).unwrap_or(&whole);
        (format!("dig({parent}, {key}, null) != null"), Binding::Relation)
    }

    fn comprehension(&mut self, kind: Kind, operands: &[Expr]) -> String {
        let name = match kind {
            Kind::Map => "map",
            Kind::Filter => "filter",
            Kind::All => "all",
            Kind::Exists => "exists",
            Kind::ExistsOne => "exists_one",
        };
        let (items, variable) = (self.subject(&operands[0]), self.variable(self.loops));
        self.loops += 1;
        let body = self.all(&operands[1..]);
        self.loops -= 1;
        format!("{items}.{name}({variable}, {body})")
    }

    fn call(&mut self, name: &str, operands: &[Expr]) -> Printed {
        let symbol = name.trim_matches(['_', '@']);
        let code = match name {
            names::ADD | names::SUBSTRACT => return self.infix(symbol, Binding::Sum, operands),
            names::MULTIPLY | names::DIVIDE | names::MODULO => {
                return self.infix(symbol, Binding::Product, operands);
            }
            names::NEGATE | names::LOGICAL_NOT => {
                let operand = self.operand(&operands[0], Binding::Whole);
                return (format!("{symbol}{operand}"), Binding::Sign);
            }
            _ if symbol != name => return self.infix(symbol, Binding::Relation, operands),
            _ if METHODS.contains(&name) => {
                format!("{}.{name}({})", self.subject(&operands[0]), self.all(&operands[1..]))
            }
            _ => format!("{name}({})", self.all(operands)),
        };
        (code, Binding::Whole)
    }

    fn infix(&mut self, symbol: &str, binding: Binding, operands: &[Expr]) -> Printed {
        // `a == b == c` is allowed, but few can read it.
        let (left, right) = match binding {
            Binding::Or | Binding::And => (binding, binding),
            Binding::Relation => (Binding::Sum, Binding::Sum),
            Binding::Sum => (binding, Binding::Product),
            _ => (binding, Binding::Sign),
        };
        let (left, right) = (self.operand(&operands[0], left), self.operand(&operands[1], right));
        (format!("{left} {symbol} {right}"), binding)
    }
}

fn braces(entries: impl Iterator<Item = (String, String)>) -> String {
    let entries: Vec<_> = entries.map(|(key, value)| format!("{key}: {value}")).collect();
    format!("{{{}}}", entries.join(", "))
}

fn literal(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) if number.is_u64() && !number.is_i64() => format!("{number}u"),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quoted(text),
        Value::List(items) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        Value::Map(entries) => braces(entries.iter().map(|(key, it)| (quoted(key), literal(it)))),
        Value::Secret(inner) => format!("secret({})", literal(inner)),
        // A reader leaves one only in a branch that it refuses if it is chosen.
        Value::Unknown => "fail('this value is not supported')".to_owned(),
    }
}

/// Single quotes by choice, since YAML may need the double ones.
fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut code = String::from(quote);
    for character in text.chars() {
        match character {
            '\n' => code.push_str("\\n"),
            '\t' => code.push_str("\\t"),
            '\\' => code.push_str("\\\\"),
            _ if character == quote => code.extend(['\\', quote]),
            _ if character.is_control() => _ = write!(code, "\\u{:04x}", character as u32),
            _ => code.push(character),
        }
    }
    code.push(quote);
    code
}
