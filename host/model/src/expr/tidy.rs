//! Says an expression more plainly, as a person would have written it.
//!
//! Wherever the original has a value the result has the same one, and it reads the same resources.

use cel::common::ast::operators as names;

use super::comprehension::Kind;
use super::sorts::{Sort, Sorts};
use super::{Expr, ExprKind, Operation};
use crate::Value;
use crate::blueprint::Resource;

/// Their arguments are easier to read than their results.
const LEFT_AS_CALLS: [&str; 5] = ["base64", "digest", "range", "secret", "toJson"];

impl Expr {
    /// With constants folded, needless conversions dropped, and joined text as templates.
    #[must_use]
    pub fn tidied(mut self, sorts: Sorts) -> Self {
        Tidying { sorts }.all(&mut self, 0);
        self
    }
}

struct Tidying<'a> {
    sorts: Sorts<'a>,
}

impl Tidying<'_> {
    fn all(&self, expr: &mut Expr, loops: usize) {
        self.parts(expr, loops);
        if let Some(plainer) = folded(expr, loops).or_else(|| self.plainer(expr, loops)) {
            *expr = plainer;
        }
    }

    fn parts(&self, expr: &mut Expr, loops: usize) {
        let needs_its_path = expr.as_presence_test().is_some();
        for (part, more) in expr.parts_mut() {
            if needs_its_path { self.parts(part, loops) } else { self.all(part, loops + more) }
        }
    }

    fn is(&self, expr: &Expr, sort: Sort) -> bool {
        expr.sort(self.sorts) == Some(sort)
    }

    /// Its parts are tidy already.
    fn plainer(&self, expr: &Expr, loops: usize) -> Option<Expr> {
        let computed = match &expr.kind {
            ExprKind::Template(parts) => return Some(self.text(parts.clone(), expr)),
            ExprKind::Computed(computed) => computed,
            _ => return None,
        };
        match (&computed.operation, &computed.operands[..]) {
            (Operation::Conditional, [test, then, otherwise]) => match test.as_flag() {
                Some(true) => instead_of(then, otherwise),
                Some(false) => instead_of(otherwise, then),
                None => (then.as_flag() == Some(true) && otherwise.as_flag() == Some(false))
                    .then(|| test.clone()),
            },
            (Operation::And, [left, right]) => logic(left, right, false),
            (Operation::Or, [left, right]) => logic(left, right, true),
            (Operation::Map, operands) => {
                let entries = operands.as_chunks().0.iter();
                let entries = entries.map(|[key, it]| Some((key.as_text()?, it.clone())));
                let map = Expr::map(entries.collect::<Option<Vec<_>>>()?, &expr.span);
                (map.parts().len() * 2 == operands.len()).then_some(map)
            }
            (Operation::Comprehension(kind), [items, test]) if is_variable(test, loops) => {
                chain(*kind, items, expr)
            }
            (Operation::Call(function), operands) => {
                self.call(function.name, operands, expr, loops)
            }
            _ => None,
        }
    }

    fn call(&self, name: &str, operands: &[Expr], whole: &Expr, loops: usize) -> Option<Expr> {
        let constant = |value| Some(Expr::literal(value, &whole.span));
        let is_plain = |it: &Expr| it.sort(self.sorts).is_some() && !reads_resource(it);
        match (name, operands) {
            ("string" | "pythonText", [it]) if self.is(it, Sort::Text) => Some(it.clone()),
            ("pythonText", [it]) if self.is(it, Sort::Number) => {
                Some(Expr::formula("string(it)", &[("it", it)], &whole.span))
            }
            ("bool", [it]) if self.is(it, Sort::Bool) => Some(it.clone()),
            ("int", [it]) => {
                let number =
                    it.as_call("string")?.first().filter(|it| self.is(it, Sort::Number))?;
                Some(Expr::formula("int(it)", &[("it", number)], &whole.span))
            }
            ("type", [it]) if is_plain(it) => constant(Value::String(
                match it.sort(self.sorts)? {
                    Sort::Bool => "bool",
                    Sort::Number => "number",
                    Sort::Text => "string",
                    Sort::List => "list",
                    Sort::Map => "map",
                }
                .into(),
            )),
            ("fromBase64", [it]) => it.as_call("base64")?.first().cloned(),
            ("compact", [it]) => {
                let is_written_out = matches!(it.kind, ExprKind::List(_) | ExprKind::Map(_));
                let is_full = it.parts().iter().all(|part| part.sort(self.sorts).is_some());
                (is_written_out && is_full).then(|| it.clone())
            }
            ("join", [Expr { kind: ExprKind::List(items), .. }, separator @ ..]) => {
                separator.iter().all(|it| it.as_text().is_some()).then_some(())?;
                let parts = items.iter().flat_map(|item| separator.iter().chain([item]));
                Some(self.text(parts.skip(separator.len()).cloned().collect(), whole))
            }
            ("substitute", _) => self.filled(operands, whole, loops),
            (names::ADD, _) if self.is(whole, Sort::Text) => {
                Some(self.text(operands.to_vec(), whole))
            }
            (names::EQUALS | names::NOT_EQUALS, [it, null])
                if is_plain(it) && matches!(null.kind, ExprKind::Literal(Value::Null)) =>
            {
                constant(Value::Bool(name == names::NOT_EQUALS))
            }
            (names::EQUALS, [a, b]) if !reads_resource(a) && a.to_code() == b.to_code() => {
                constant(Value::Bool(true))
            }
            (names::LOGICAL_NOT, [it]) => negated(it, whole),
            _ => None,
        }
    }

    /// One template of the parts, with no other inside it and no two pieces of text in a row.
    fn text(&self, parts: Vec<Expr>, whole: &Expr) -> Expr {
        let mut joined: Vec<Expr> = Vec::new();
        let flat = parts.into_iter().flat_map(|part| match part.kind {
            ExprKind::Template(inner) => inner,
            _ => vec![part],
        });
        for part in flat {
            let mut part = part.as_call("string").and_then(<[_]>::first).unwrap_or(&part).clone();
            if let ExprKind::Literal(value @ (Value::Number(_) | Value::Bool(_))) = &mut part.kind {
                *value = Value::String(value.reveal().to_string());
            }
            match (joined.last_mut().map(|last| &mut last.kind), part.as_text()) {
                (_, Some("")) => {}
                (Some(ExprKind::Literal(Value::String(text))), Some(more)) => text.push_str(more),
                _ => joined.push(part),
            }
        }
        match &joined[..] {
            [] => Expr::string("", &whole.span),
            [only] if self.is(only, Sort::Text) => only.clone(),
            [only] => Expr::formula("string(it)", &[("it", only)], &whole.span),
            _ => Expr::template(joined, &whole.span),
        }
    }

    /// `substitute` with each value where its key was. The function itself finds the places, by
    /// putting in marks.
    fn filled(&self, operands: &[Expr], whole: &Expr, loops: usize) -> Option<Expr> {
        const MARK: char = '\0';
        let span = &whole.span;
        let [text, Expr { kind: ExprKind::Map(values), .. }, strict @ ..] = operands else {
            return None;
        };
        text.as_text().filter(|text| !text.contains(MARK))?;
        let mark = |(at, key)| (key, Expr::string(format!("{MARK}{at}{MARK}"), span));
        let marks = Expr::map(values.keys().map(String::as_str).enumerate().map(mark), span);
        let operands = [text.clone(), marks].into_iter().chain(strict.iter().cloned()).collect();
        let marked = folded(&Expr::computed(whole.operation()?.clone(), operands, span), loops)?;
        let (mut parts, mut used) = (Vec::new(), vec![false; values.len()]);
        for (position, piece) in marked.as_text()?.split(MARK).enumerate() {
            if position % 2 == 0 {
                parts.push(Expr::string(piece, span));
                continue;
            }
            let at: usize = piece.parse().ok()?;
            used[at] = true;
            let part = Expr::formula("pythonText(it)", &[("it", &values[at].value)], span);
            parts.push(folded(&part, loops).or_else(|| self.plainer(&part, loops)).unwrap_or(part));
        }
        // A value that has no place still makes the text wait for it, or secret.
        let mut values = values.values().zip(used);
        values
            .all(|(it, used)| used || it.value.constant().is_some())
            .then(|| self.text(parts, whole))
    }
}

/// Its value, if it is an operation on constants that are in none of the `loops` around it.
fn folded(expr: &Expr, loops: usize) -> Option<Expr> {
    fn is_foldable(expr: &Expr) -> bool {
        let is_kept = LEFT_AS_CALLS.iter().any(|name| expr.as_call(name).is_some());
        !is_kept
            && !matches!(expr.kind, ExprKind::Reference(_))
            && expr.parts().into_iter().all(is_foldable)
    }
    expr.operation().filter(|_| is_foldable(expr))?;
    let value = expr.out_of_loops(loops)?.simplified();
    matches!(value.kind, ExprKind::Literal(_)).then_some(value)
}

fn reads_resource(expr: &Expr) -> bool {
    let mut reads = false;
    expr.references(&mut |root, _, _| reads |= Resource::named_by(root).is_some());
    reads
}

/// `kept`, unless a dependency would go with `dropped`.
fn instead_of(kept: &Expr, dropped: &Expr) -> Option<Expr> {
    (!reads_resource(dropped)).then(|| kept.clone())
}

/// `&&` or `||` with a constant on one side, which settles it by being `decisive`.
fn logic(left: &Expr, right: &Expr, decisive: bool) -> Option<Expr> {
    match (left.as_flag(), right.as_flag()) {
        (Some(flag), _) if flag == decisive => instead_of(left, right),
        (Some(_), _) => Some(right.clone()),
        (_, Some(flag)) if flag != decisive => Some(left.clone()),
        _ => None,
    }
}

fn negated(test: &Expr, whole: &Expr) -> Option<Expr> {
    if let Some([inner]) = test.as_call(names::LOGICAL_NOT) {
        return Some(inner.clone());
    }
    [(names::EQUALS, "a != b"), (names::NOT_EQUALS, "a == b")].into_iter().find_map(
        |(name, code)| {
            let [a, b] = test.as_call(name)? else { return None };
            Some(Expr::formula(code, &[("a", a), ("b", b)], &whole.span))
        },
    )
}

fn is_variable(expr: &Expr, depth: usize) -> bool {
    matches!(expr.operation(), Some(Operation::Variable(it)) if *it == depth)
        && expr.parts().is_empty()
}

/// `[a, b].all(it, it)` as `a && b`, and `exists` as `||`.
fn chain(kind: Kind, items: &Expr, whole: &Expr) -> Option<Expr> {
    let operation = match kind {
        Kind::All => Operation::And,
        Kind::Exists => Operation::Or,
        _ => return None,
    };
    let ExprKind::List(tests) = &items.kind else { return None };
    let join = |left, right| Expr::computed(operation.clone(), vec![left, right], &whole.span);
    tests.iter().cloned().reduce(join).filter(|_| !reads_resource(items))
}
