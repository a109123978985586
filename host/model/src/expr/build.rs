//! Expressions that a reader puts together, for formats that have functions of their own.

use std::sync::Arc;

use indexmap::IndexMap;

use super::comprehension::Kind;
use super::{Computed, Entry, Expr, ExprKind, Key, Operation, Reference, Scope};
use crate::{Diagnostic, Span, Value};

struct Nothing;

impl Scope for Nothing {
    fn lookup(&self, root: &str, _: &[Key], _: &Span) -> Result<Value, Box<Diagnostic>> {
        Err(Diagnostic::error("unknown-reference", root).into())
    }
}

impl Expr {
    /// CEL in which each name in `holes` stands for an expression. The rest is placed at `span`.
    ///
    /// # Panics
    /// If `code` is not an expression. It is the reader's own, and never a file's.
    pub fn formula(code: &'static str, holes: &[(&str, &Self)], span: &Span) -> Self {
        let parsed = Self::parse_bare(code, span).expect("a reader's formula is valid CEL");
        parsed.rewrite(0, &|part, loops| {
            part.span = span.clone();
            let ExprKind::Reference(Reference { root, path }) = &mut part.kind else { return };
            if let Some((_, filling)) = holes.iter().find(|(name, _)| name == root) {
                *part = filling.under_loops(loops).select(std::mem::take(path), span);
            }
        })
    }

    /// `list.map(variable, body)`, where references in `body` to `variable` mean the item.
    pub fn for_each(list: Self, variable: &str, body: &Self, span: &Span) -> Self {
        let body = body.under_loops(1).rewrite(0, &|part, _| {
            if let ExprKind::Reference(Reference { root, path }) = &mut part.kind
                && root == variable
            {
                *part = Self::computed(Operation::Variable(0), std::mem::take(path), &part.span);
            }
        });
        Self::computed(Operation::Comprehension(Kind::Map), vec![list, body], span)
    }

    /// Fails with `error` if it is computed, which it is not in a branch that may not be taken.
    pub fn refusal(error: Diagnostic, span: &Span) -> Self {
        Self::computed(Operation::Refuse(Box::new(error)), Vec::new(), span)
    }

    /// `test ? then : otherwise`
    pub fn conditional(test: Self, then: Self, otherwise: Self, span: &Span) -> Self {
        Self::computed(Operation::Conditional, vec![test, then, otherwise], span)
    }

    /// The part of it that `path` leads to.
    #[must_use]
    pub fn select(mut self, path: Vec<Self>, span: &Span) -> Self {
        match &mut self.kind {
            _ if path.is_empty() => self,
            ExprKind::Reference(reference) => {
                reference.path.extend(path);
                self
            }
            _ => Self::computed(Operation::Select, [self].into_iter().chain(path).collect(), span),
        }
    }

    pub fn string(text: impl Into<String>, span: &Span) -> Self {
        Self::literal(Value::String(text.into()), span)
    }

    /// What stands for a part whose mistake has been reported, so that it causes no more.
    pub fn unknown(span: &Span) -> Self {
        Self::literal(Value::Unknown, span)
    }

    pub fn list(items: impl IntoIterator<Item = Self>, span: &Span) -> Self {
        Self { kind: ExprKind::List(items.into_iter().collect()), span: span.clone() }
    }

    /// Each key takes the place of its value.
    pub fn map<K: Into<String>>(entries: impl IntoIterator<Item = (K, Self)>, span: &Span) -> Self {
        let entry =
            |(key, value): (K, Self)| (key.into(), Entry { key_span: value.span.clone(), value });
        Self::from_entries(entries.into_iter().map(entry).collect(), span)
    }

    pub fn from_entries(entries: IndexMap<String, Entry>, span: &Span) -> Self {
        Self { kind: ExprKind::Map(entries), span: span.clone() }
    }

    /// The parts, joined as text.
    pub fn template(parts: impl IntoIterator<Item = Self>, span: &Span) -> Self {
        Self { kind: ExprKind::Template(parts.into_iter().collect()), span: span.clone() }
    }

    /// Its value, if it is written out in full.
    pub fn constant(&self) -> Option<Value> {
        match &self.kind {
            ExprKind::Literal(value) => Some(value.clone()),
            ExprKind::List(items) => {
                items.iter().map(Self::constant).collect::<Option<_>>().map(Value::List)
            }
            ExprKind::Map(entries) => {
                let entries =
                    entries.iter().map(|(key, it)| Some((key.clone(), it.value.constant()?)));
                entries.collect::<Option<_>>().map(Value::Map)
            }
            _ => None,
        }
    }

    /// Its value in its place, if that needs no name and gives no error.
    #[must_use]
    pub fn simplified(self) -> Self {
        let mut errors = Vec::new();
        let value = self.evaluate(&Nothing, &mut errors);
        if errors.is_empty() && !value.has_unknown() {
            Self::literal(value, &self.span)
        } else {
            self
        }
    }

    /// Its test and its two branches, if it is a `?:`.
    pub fn as_conditional(&self) -> Option<&[Self; 3]> {
        self.operands(|it| matches!(it, Operation::Conditional))?.try_into().ok()
    }

    /// Its arguments, if it is a call of that function.
    pub fn as_call(&self, name: &str) -> Option<&[Self]> {
        self.operands(|it| matches!(it, Operation::Call(function) if function.name == name))
    }

    pub(super) fn operands(&self, wanted: impl Fn(&Operation) -> bool) -> Option<&[Self]> {
        match &self.kind {
            ExprKind::Computed(computed) if wanted(&computed.operation) => Some(&computed.operands),
            _ => None,
        }
    }

    pub(super) fn computed(operation: Operation, operands: Vec<Self>, span: &Span) -> Self {
        let kind = ExprKind::Computed(Arc::new(Computed { operation, operands }));
        Self { kind, span: span.clone() }
    }

    /// A loop's variable is known by its depth, which grows when more loops are put around it.
    pub(super) fn under_loops(&self, more: usize) -> Self {
        if more == 0 {
            return self.clone();
        }
        self.clone().rewrite(0, &|part, _| {
            if let ExprKind::Computed(computed) = &mut part.kind
                && let Operation::Variable(depth) = &mut Arc::make_mut(computed).operation
            {
                *depth += more;
            }
        })
    }

    fn rewrite(mut self, loops: usize, edit: &dyn Fn(&mut Self, usize)) -> Self {
        self.edit(loops, edit);
        self
    }

    /// Edits each part after its own parts, given how many loops it is in.
    fn edit(&mut self, loops: usize, edit: &dyn Fn(&mut Self, usize)) {
        for (part, more) in self.parts_mut() {
            part.edit(loops + more, edit);
        }
        edit(self, loops);
    }
}
