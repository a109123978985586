//! Values that are still to be computed, each with the place where it was written.
//!
//! The `cel` crate parses expressions, and this module evaluates them: CEL's own interpreter has
//! no unknown or secret values, no order in its maps and no bound on cost.

mod build;
mod collections;
mod comprehension;
mod evaluate;
mod functions;
mod lower;
mod operators;
mod parts;
mod path;
mod place;
mod print;
mod selection;
pub mod sketch;
mod sorts;
mod template;
mod text;
mod tidy;
mod tokens;

use std::sync::Arc;

use indexmap::IndexMap;

pub use self::parts::Substitute;
pub use self::path::{KEYWORDS, is_identifier};
pub use self::place::Anchor;
use self::place::Source;
pub use self::print::escape;
pub use self::selection::select;
pub use self::sorts::Sort;
use crate::value::pointer_segments;
use crate::{Diagnostic, Span, Value};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Value),
    List(Vec<Expr>),
    Map(IndexMap<String, Entry>),
    /// Text with expressions in it. The parts are joined as strings.
    Template(Vec<Expr>),
    Reference(Reference),
    /// Anything else that CEL can say.
    Computed(Arc<Computed>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key_span: Span,
    pub value: Expr,
}

/// A name and a path into it, such as `web_host[index].id`.
#[derive(Clone, Debug)]
pub struct Reference {
    pub root: String,
    /// `.name` is held as the literal `"name"`.
    pub path: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Computed {
    operation: Operation,
    operands: Vec<Expr>,
}

#[derive(Clone, Debug)]
enum Operation {
    /// A comprehension's variable, by its depth. The operands are a path into it.
    Variable(usize),
    /// The first operand is a value, and the rest are a path into it.
    Select,
    /// Whether its operand, which ends in a path, leads to anything.
    Has,
    Conditional,
    And,
    Or,
    /// The operands are keys and values in turn.
    Map,
    Comprehension(comprehension::Kind),
    Call(&'static functions::Function),
    /// An error, once it is sure to be computed.
    Refuse(Box<Diagnostic>),
}

/// One step of a reference's path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Name(String),
    Index(usize),
}

/// Gives meaning to the names in an expression.
pub trait Scope {
    /// The value at `path` under `root`. Where an index is unknown, the path stops before it.
    fn lookup(&self, root: &str, path: &[Key], span: &Span) -> Result<Value, Box<Diagnostic>>;
}

impl Expr {
    /// Reads a string in which `${{ }}` holds expressions. A string that is one expression and
    /// nothing else keeps that expression's type. `$${{` stands for the text `${{`.
    ///
    /// Each line of `text` is taken to start in the column of `span`, as in a block scalar.
    pub fn parse_template(text: &str, span: &Span) -> Result<Self, Box<Diagnostic>> {
        Self::parse_template_at(text, span, &[])
    }

    /// As `parse_template`, for text that quotes, escapes or folding have moved about in its file.
    pub fn parse_template_at(
        text: &str,
        span: &Span,
        anchors: &[Anchor],
    ) -> Result<Self, Box<Diagnostic>> {
        template::parse(&mut Source::new(text, span, anchors))
    }

    /// Reads one expression with no `${{ }}` around it, as in `on: web_host[index]`.
    pub fn parse_bare(text: &str, span: &Span) -> Result<Self, Box<Diagnostic>> {
        Self::parse_bare_at(text, span, &[])
    }

    /// As `parse_bare`, for text that quotes, escapes or folding have moved about in its file.
    pub fn parse_bare_at(
        text: &str,
        span: &Span,
        anchors: &[Anchor],
    ) -> Result<Self, Box<Diagnostic>> {
        template::expression(&mut Source::new(text, span, anchors), 0..text.len())
    }

    /// Computes the value. A part that fails adds to `errors` and counts as unknown, so that one
    /// mistake hides no other. Unknown and secret values spread to whatever is made from them.
    ///
    /// Every reference that could matter is looked up, so a scope can learn the dependencies:
    /// both branches of a condition that is unknown, and only the chosen one otherwise.
    pub fn evaluate(&self, scope: &dyn Scope, errors: &mut Vec<Diagnostic>) -> Value {
        evaluate::run(self, scope, errors, false)
    }

    /// As `evaluate`, but text keeps its known parts around [holes](sketch). It reports nothing.
    pub fn sketch(&self, scope: &dyn Scope) -> Value {
        evaluate::run(self, scope, &mut Vec::new(), true)
    }

    /// Visits every reference, in whichever branch, with as much of its path as is constant.
    pub fn references(&self, visit: &mut dyn FnMut(&str, &[Key], &Span)) {
        let parts = match &self.kind {
            ExprKind::Literal(_) => return,
            ExprKind::Map(entries) => {
                return entries.values().for_each(|entry| entry.value.references(visit));
            }
            ExprKind::List(parts) | ExprKind::Template(parts) => parts,
            ExprKind::Computed(computed) => &computed.operands,
            ExprKind::Reference(Reference { root, path }) => {
                let constant = path.iter().map_while(|step| match &step.kind {
                    ExprKind::Literal(value) => selection::key(value.clone()).ok(),
                    _ => None,
                });
                visit(root, &constant.collect::<Vec<_>>(), &self.span);
                path
            }
        };
        parts.iter().for_each(|part| part.references(visit));
    }

    /// The span of the value that a JSON pointer names, or of its nearest written ancestor.
    pub fn span_of(&self, pointer: &str) -> &Span {
        &self.locate(pointer).0.span
    }

    /// As `span_of`, but of the key where the pointer ends in a map's entry.
    pub fn key_span_of(&self, pointer: &str) -> &Span {
        let (found, key_span) = self.locate(pointer);
        key_span.unwrap_or(&found.span)
    }

    fn locate(&self, pointer: &str) -> (&Self, Option<&Span>) {
        let mut found = (self, None);
        for segment in pointer_segments(pointer) {
            let child = match &found.0.kind {
                ExprKind::Map(entries) => {
                    entries.get(&segment).map(|entry| (&entry.value, Some(&entry.key_span)))
                }
                ExprKind::List(items) => {
                    segment.parse().ok().and_then(|at: usize| Some((items.get(at)?, None)))
                }
                _ => None,
            };
            match child {
                Some(child) => found = child,
                None => return (found.0, None),
            }
        }
        found
    }

    /// The name that it is, if it is a reference with no path after it.
    pub fn bare_name(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Reference(Reference { root, path }) if path.is_empty() => Some(root),
            _ => None,
        }
    }

    /// `self && other`, in the place of `other`.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let span = other.span.clone();
        Self::computed(Operation::And, vec![self, other], &span)
    }

    /// A reference whose path is constant, such as `each.key`.
    pub fn reference(root: &str, path: &[&str], span: &Span) -> Self {
        let path = path.iter().map(|name| Self::literal(Value::String((*name).into()), span));
        let reference = Reference { root: root.to_owned(), path: path.collect() };
        Self { kind: ExprKind::Reference(reference), span: span.clone() }
    }

    pub fn literal(value: Value, span: &Span) -> Self {
        Self { kind: ExprKind::Literal(value), span: span.clone() }
    }
}
