//! Computes an expression's value, within a budget.

use indexmap::IndexMap;

use super::functions::{self, Function, Patterns};
use super::selection::{self, OUT_OF_RANGE, UNNAMED, select};
use super::{Computed, Expr, ExprKind, Key, Operation, Scope, sketch};
use crate::{Diagnostic, Span, Value};

/// What each part of a value counts for, in bytes, beside its text.
pub(super) const PART: usize = 32;
/// The most that one evaluation may give.
pub(super) const MAX_SIZE: usize = 32 << 20;
/// The most that it may make and copy on the way, which bounds both its time and its memory.
const BUDGET: usize = 4 * MAX_SIZE;
/// References can nest a value deeper than any file does.
const MAX_DEPTH: usize = 256;

pub(super) fn run(
    expr: &Expr,
    scope: &dyn Scope,
    errors: &mut Vec<Diagnostic>,
    sketching: bool,
) -> Value {
    let mut evaluation = Evaluation {
        scope,
        errors,
        variables: Vec::new(),
        patterns: Patterns::default(),
        spent: 0,
        speculating: false,
        sketching,
    };
    let value = evaluation.value(expr);
    match evaluation.spent {
        0 => value,
        spent if spent > BUDGET => Value::Unknown,
        _ if size(&value, 0).is_some_and(|size| size <= MAX_SIZE) => value,
        _ => evaluation.fail(too_large(), &expr.span),
    }
}

/// None if the value is nested too deeply.
fn size(value: &Value, depth: usize) -> Option<usize> {
    let inner = |part| if depth < MAX_DEPTH { size(part, depth + 1) } else { None };
    let content = match value {
        Value::String(text) => Some(text.len()),
        Value::List(items) => items.iter().map(inner).sum(),
        Value::Map(entries) => {
            entries.iter().map(|(key, entry)| Some(key.len() + inner(entry)?)).sum()
        }
        Value::Secret(value) => return size(value, depth),
        _ => Some(0),
    };
    Some(PART + content?)
}

pub(super) fn too_large() -> Diagnostic {
    let limit = MAX_SIZE >> 20;
    let message = format!("the value is larger than {limit} MiB or more than {MAX_DEPTH} deep");
    Diagnostic::error("limit-exceeded", message).help("keep large data in a file")
}

pub(super) fn mark(value: Value, secret: bool) -> Value {
    if secret { value.into_secret() } else { value }
}

/// The value under an outer secret mark, and whether there was one.
pub(super) fn unmark(value: Value) -> (Value, bool) {
    match value {
        Value::Secret(inner) => (unmark(*inner).0, true),
        plain => (plain, false),
    }
}

/// A path whose steps are computed, as far as they are known.
struct Steps {
    keys: Vec<Key>,
    /// How many of the keys come before the first secret one.
    public: usize,
    complete: bool,
}

pub(super) struct Evaluation<'a> {
    scope: &'a dyn Scope,
    pub errors: &'a mut Vec<Diagnostic>,
    pub variables: Vec<Value>,
    patterns: Patterns,
    spent: usize,
    speculating: bool,
    sketching: bool,
}

impl Evaluation<'_> {
    fn value(&mut self, expr: &Expr) -> Value {
        if self.exhausted() {
            return Value::Unknown;
        }
        let value = match &expr.kind {
            ExprKind::Literal(value) if self.variables.is_empty() => return value.clone(),
            ExprKind::Literal(value) => value.clone(),
            ExprKind::List(items) => {
                return Value::List(items.iter().map(|item| self.value(item)).collect());
            }
            ExprKind::Map(entries) => {
                let entries = entries.iter().map(|(key, it)| (key.clone(), self.value(&it.value)));
                return Value::Map(entries.collect());
            }
            ExprKind::Template(parts) => self.template(parts),
            ExprKind::Reference(_) => self.follow(expr, false),
            ExprKind::Computed(computed) => self.computed(computed, expr),
        };
        match size(&value, 0) {
            Some(size) => self.spend(size, &expr.span),
            None => return self.fail(too_large(), &expr.span),
        }
        value
    }

    /// The value under its outer secret mark, which is added to `secret`.
    pub fn exposed(&mut self, expr: &Expr, secret: &mut bool) -> Value {
        let (value, marked) = unmark(self.value(expr));
        *secret |= marked;
        value
    }

    /// The value with its marks, at a cost even if it is empty.
    pub fn item(&mut self, expr: &Expr) -> Value {
        self.spend(PART, &expr.span);
        self.value(expr)
    }

    pub fn exhausted(&self) -> bool {
        self.spent > BUDGET
    }

    fn spend(&mut self, cost: usize, span: &Span) {
        let was_exhausted = self.exhausted();
        self.spent = self.spent.saturating_add(cost);
        if self.exhausted() && !was_exhausted {
            let error = Diagnostic::error("limit-exceeded", "the expression takes too much work");
            self.fail(error.help("loop over less, or keep large data in a file"), span);
        }
    }

    pub fn fail(&mut self, error: Diagnostic, span: &Span) -> Value {
        self.errors.push(error.at(span));
        Value::Unknown
    }

    /// Evaluates what may turn out not to be needed. An index or a divisor that is wrong there
    /// may be just what the unknown condition guards against, so it is no error yet.
    pub fn speculate<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.errors.len();
        let was_speculating = std::mem::replace(&mut self.speculating, true);
        let result = evaluate(self);
        self.speculating = was_speculating;
        let mut found = self.errors.split_off(before);
        found.retain(|error| ![OUT_OF_RANGE, functions::BAD_ARGUMENT].contains(&&*error.code));
        self.errors.append(&mut found);
        result
    }

    /// None if it is unknown.
    pub fn condition(&mut self, expr: &Expr, secret: &mut bool) -> Option<bool> {
        match self.exposed(expr, secret) {
            Value::Bool(flag) => return Some(flag),
            Value::Unknown => {}
            other => {
                let message = format!("a condition must be a boolean, not {}", other.kind());
                let error = Diagnostic::error("wrong-type", message);
                self.fail(error.help("compare it, as in `x != \"\"` or `size(x) > 0`"), &expr.span);
            }
        }
        None
    }

    fn template(&mut self, parts: &[Expr]) -> Value {
        let (mut text, mut known, mut secret) = (String::new(), true, false);
        for part in parts {
            let value = self.exposed(part, &mut secret);
            if let Some(piece) = functions::text(&value) {
                text.push_str(&piece);
                continue;
            }
            if self.sketching {
                text += &sketch::blank();
                continue;
            }
            known = false;
            let help = match value {
                Value::Unknown => continue,
                Value::List(_) => "make it text with `join(LIST, \",\")` or `toJson(LIST)`",
                Value::Map(_) => "pick one of its entries, or make it text with `toJson(MAP)`",
                _ => "give it a fallback, as in `x == null ? \"\" : x`",
            };
            let message = format!("this is {}, which cannot be part of text", value.kind());
            self.fail(Diagnostic::error("wrong-type", message).help(help), &part.span);
        }
        mark(if known { Value::String(text) } else { Value::Unknown }, secret)
    }

    fn computed(&mut self, computed: &Computed, expr: &Expr) -> Value {
        let operands = &computed.operands;
        match computed.operation {
            Operation::Variable(_) | Operation::Select => self.follow(expr, false),
            Operation::Has => self.follow(&operands[0], true),
            Operation::Conditional => self.conditional(&operands[0], &operands[1], &operands[2]),
            Operation::And => self.logic(&operands[0], &operands[1], false),
            Operation::Or => self.logic(&operands[0], &operands[1], true),
            Operation::Map => self.map(operands),
            Operation::Comprehension(kind) => self.comprehension(kind, operands),
            Operation::Call(function) => self.call(function, operands, &expr.span),
            Operation::Refuse(ref error) => {
                self.errors.extend((!self.speculating).then(|| Diagnostic::clone(error)));
                Value::Unknown
            }
        }
    }

    fn conditional(&mut self, test: &Expr, then: &Expr, otherwise: &Expr) -> Value {
        let mut secret = false;
        let value = match self.condition(test, &mut secret) {
            Some(true) => self.value(then),
            Some(false) => self.value(otherwise),
            None => {
                for branch in [then, otherwise] {
                    secret |= self.speculate(|this| this.value(branch)).has_secret();
                }
                Value::Unknown
            }
        };
        mark(value, secret)
    }

    /// Either side settles the result by being `decisive`, even if the other is unknown.
    fn logic(&mut self, left: &Expr, right: &Expr, decisive: bool) -> Value {
        let mut secret = false;
        let result = match self.condition(left, &mut secret) {
            Some(flag) if flag == decisive => Some(flag),
            Some(_) => self.condition(right, &mut secret),
            None => self
                .speculate(|this| this.condition(right, &mut secret))
                .filter(|&flag| flag == decisive),
        };
        mark(result.map_or(Value::Unknown, Value::Bool), secret)
    }

    fn map(&mut self, operands: &[Expr]) -> Value {
        let (mut entries, mut known, mut secret) = (IndexMap::new(), true, false);
        for [key, value] in operands.as_chunks().0 {
            let (name, value) = (self.exposed(key, &mut secret), self.value(value));
            let error = match name {
                Value::String(name) if !entries.contains_key(&name) => {
                    entries.insert(name, value);
                    continue;
                }
                Value::String(_) => Some(
                    Diagnostic::error("duplicate-key", "the map has the same key twice")
                        .help("remove one of them"),
                ),
                Value::Unknown => None,
                other => Some(
                    Diagnostic::error("wrong-type", format!("a key cannot be {}", other.kind()))
                        .help("make it a string with `string()`"),
                ),
            };
            self.errors.extend(error.map(|error| error.at(&key.span)));
            known = false;
        }
        mark(if known { Value::Map(entries) } else { Value::Unknown }, secret)
    }

    fn call(&mut self, function: &Function, operands: &[Expr], span: &Span) -> Value {
        let mut secret = false;
        let mut arguments: Vec<_> =
            operands.iter().map(|it| self.exposed(it, &mut secret)).collect();
        if self.sketching && !sketch::prepare(function, &mut arguments) {
            return mark(Value::Unknown, secret);
        }
        let mut unknown = arguments.iter().any(|argument| matches!(argument, Value::Unknown));
        if function.reads_parts(&arguments) {
            unknown |= arguments.iter().any(Value::has_unknown);
            for argument in arguments.iter_mut().filter(|argument| argument.has_secret()) {
                *argument = argument.reveal().into();
                secret = true;
            }
        }
        if unknown {
            return mark(Value::Unknown, secret);
        }
        let result = (function.compute)(&arguments, &mut self.patterns);
        let cost = self.patterns.take_cost();
        self.spend(cost, span);
        match result {
            Ok(value) => mark(value, secret),
            Err(fault) => self.fail(fault.explain(function, &arguments), span),
        }
    }

    fn steps(&mut self, path: &[Expr], secret: &mut bool) -> Steps {
        let mut steps = Steps { keys: Vec::with_capacity(path.len()), public: 0, complete: true };
        for step in path {
            let key = match self.exposed(step, secret) {
                Value::Unknown => None,
                known => selection::key(known).map_err(|error| self.fail(*error, &step.span)).ok(),
            };
            steps.complete &= key.is_some();
            steps.keys.extend(key.filter(|_| steps.complete));
            if !*secret {
                steps.public = steps.keys.len();
            }
        }
        steps
    }

    /// The value at the end of a path, or with `test`, whether there is one.
    fn follow(&mut self, expr: &Expr, test: bool) -> Value {
        let (scope, span) = (self.scope, &expr.span);
        let (origin, path) = match &expr.kind {
            ExprKind::Reference(reference) => (Origin::Name(&reference.root), &reference.path[..]),
            ExprKind::Computed(computed) => match computed.operation {
                Operation::Variable(depth) => (Origin::Variable(depth), &computed.operands[..]),
                _ => (Origin::Value(self.value(&computed.operands[0])), &computed.operands[1..]),
            },
            _ => return self.value(expr),
        };
        let mut secret = false;
        let Steps { keys, public, complete } = self.steps(path, &mut secret);
        let lookup = |keys: &[Key]| match &origin {
            Origin::Name(root) => scope.lookup(root, keys, span),
            Origin::Variable(depth) => select(&self.variables[*depth], keys, "item", span),
            Origin::Value(value) => select(value, keys, UNNAMED, span),
        };
        // A scope's errors quote the path, so it is never given a secret key.
        let reach = |keys: &[Key]| match keys.split_at(public.min(keys.len())) {
            (open, []) => lookup(open),
            (open, hidden) => select(&lookup(open)?, hidden, "", span).map_err(|_| {
                let error = Diagnostic::error("unknown-reference", "the secret key leads nowhere");
                error.at(span).help("check the secret's value against the keys").into()
            }),
        };
        let found = match reach(&keys) {
            Ok(value) if !complete => Ok(mark(Value::Unknown, value.has_secret() && !test)),
            // A hole may stand for null, or for a map.
            _ if test && self.sketching && leads_to_hole(&keys, reach) => Ok(Value::Unknown),
            found if test && complete => presence(found, &keys, reach),
            found => found,
        };
        match found {
            Ok(value) => mark(value, secret),
            Err(error) => {
                self.errors.push(*error);
                Value::Unknown
            }
        }
    }
}

enum Origin<'a> {
    Name(&'a str),
    Variable(usize),
    Value(Value),
}

type Found = Result<Value, Box<Diagnostic>>;

fn leads_to_hole(keys: &[Key], reach: impl Fn(&[Key]) -> Found) -> bool {
    let found = reach(keys).or_else(|_| reach(&keys[..keys.len().saturating_sub(1)]));
    found.is_ok_and(|value| sketch::is_holed(&value))
}

/// `has()` forgives only the last step, so that a misspelt name is still an error.
fn presence(found: Found, keys: &[Key], reach: impl Fn(&[Key]) -> Found) -> Found {
    let parent = || reach(&keys[..keys.len() - 1]);
    let is_secret = |value: &Value| matches!(value, Value::Secret(_));
    match found {
        Ok(value) => {
            let secret = is_secret(&value) && parent().is_ok_and(|parent| is_secret(&parent));
            let answer = match value.exposed() {
                Value::Unknown => Value::Unknown,
                known => Value::Bool(*known != Value::Null),
            };
            Ok(mark(answer, secret))
        }
        Err(error) => match parent() {
            Ok(parent) => Ok(mark(Value::Bool(false), is_secret(&parent))),
            Err(_) => Err(error),
        },
    }
}
