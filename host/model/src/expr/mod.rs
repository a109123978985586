//! Values that are still to be computed, each with the place where it was written.

use std::sync::Arc;

use indexmap::IndexMap;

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

#[derive(Debug)]
pub struct Computed {}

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
    /// nothing else keeps that expression's type.
    pub fn parse_template(_text: &str, _span: &Span) -> Result<Self, Box<Diagnostic>> {
        unimplemented!()
    }

    /// Reads one expression with no `${{ }}` around it, as in `on: web_host[index]`.
    pub fn parse_bare(_text: &str, _span: &Span) -> Result<Self, Box<Diagnostic>> {
        unimplemented!()
    }

    /// Computes the value. A part that fails adds to `errors` and counts as unknown, so that one
    /// mistake hides no other. Unknown and secret values spread to whatever is made from them.
    ///
    /// Every reference that could matter is looked up, so a scope can learn the dependencies:
    /// both branches of a condition that is unknown, and only the chosen one otherwise.
    pub fn evaluate(&self, _scope: &dyn Scope, _errors: &mut Vec<Diagnostic>) -> Value {
        unimplemented!()
    }

    /// Visits every reference, in whichever branch, with as much of its path as is constant.
    pub fn references(&self, _visit: &mut dyn FnMut(&str, &[Key], &Span)) {
        unimplemented!()
    }

    /// The span of the value that a JSON pointer names, or of its nearest written ancestor.
    pub fn span_of(&self, _pointer: &str) -> &Span {
        unimplemented!()
    }

    /// As `span_of`, but of the key where the pointer ends in a map's entry.
    pub fn key_span_of(&self, _pointer: &str) -> &Span {
        unimplemented!()
    }
}

/// Follows a path into a value. `what` names the value in an error, such as `db_host`.
pub fn select(
    _value: &Value,
    _path: &[Key],
    _what: &str,
    _span: &Span,
) -> Result<Value, Box<Diagnostic>> {
    unimplemented!()
}
