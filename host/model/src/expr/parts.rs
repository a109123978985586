//! Takes an expression apart, and puts other parts in.

use std::sync::Arc;

use super::{Computed, Expr, ExprKind, Operation, Reference};
use crate::{Diagnostic, Value};

impl Expr {
    /// The expressions that it is made of, in the order that they are written.
    pub fn parts(&self) -> Vec<&Self> {
        match &self.kind {
            ExprKind::Literal(_) => Vec::new(),
            ExprKind::Map(entries) => entries.values().map(|entry| &entry.value).collect(),
            ExprKind::List(parts)
            | ExprKind::Template(parts)
            | ExprKind::Reference(Reference { path: parts, .. }) => parts.iter().collect(),
            ExprKind::Computed(computed) => computed.operands.iter().collect(),
        }
    }

    /// As `parts`, each with how many more loops it is in than the whole is.
    pub fn parts_mut(&mut self) -> Vec<(&mut Self, usize)> {
        match &mut self.kind {
            ExprKind::Literal(_) => Vec::new(),
            ExprKind::Map(entries) => entries.values_mut().map(|it| (&mut it.value, 0)).collect(),
            ExprKind::List(parts)
            | ExprKind::Template(parts)
            | ExprKind::Reference(Reference { path: parts, .. }) => {
                parts.iter_mut().map(|part| (part, 0)).collect()
            }
            ExprKind::Computed(computed) => {
                let Computed { operation, operands } = Arc::make_mut(computed);
                let is_loop = matches!(operation, Operation::Comprehension(_));
                let operands = operands.iter_mut().enumerate();
                operands.map(|(at, part)| (part, usize::from(is_loop && at > 0))).collect()
            }
        }
    }

    /// Puts what `replace` gives, if anything, in the place of each reference.
    pub fn substitute(&mut self, replace: &mut dyn FnMut(&Self) -> Option<Substitute>) {
        self.substitute_within(0, replace);
    }

    fn substitute_within(
        &mut self,
        loops: usize,
        replace: &mut dyn FnMut(&Self) -> Option<Substitute>,
    ) {
        for (part, more) in self.parts_mut() {
            part.substitute_within(loops + more, replace);
        }
        let span = self.span.clone();
        if let ExprKind::Reference(reference) = &self.kind
            && let Some(Substitute { value, steps }) = replace(self)
        {
            let rest = reference.path[steps..].to_vec();
            *self = value.under_loops(loops).select(rest, &span);
        } else if let Some(tested) = self.as_presence_test().filter(|it| !it.ends_in_path()) {
            *self = Self::formula("it != null", &[("it", tested)], &span);
        }
    }

    /// A part that is inside `loops` loops, as it would be outside them. None if it reads the
    /// variable of one.
    pub fn out_of_loops(&self, loops: usize) -> Option<Self> {
        fn shift(expr: &mut Expr, loops: usize) -> Option<()> {
            if let ExprKind::Computed(computed) = &mut expr.kind
                && let Operation::Variable(depth) = &mut Arc::make_mut(computed).operation
            {
                *depth = depth.checked_sub(loops)?;
            }
            expr.parts_mut().into_iter().try_for_each(|(part, _)| shift(part, loops))
        }
        let mut outside = self.clone();
        if loops > 0 {
            shift(&mut outside, loops)?;
        }
        Some(outside)
    }

    /// The path that it tests, if it is a `has()`.
    pub fn as_presence_test(&self) -> Option<&Self> {
        self.operands(|it| matches!(it, Operation::Has))?.first()
    }

    /// Its two sides, if it is a `&&`.
    pub fn as_and(&self) -> Option<&[Self; 2]> {
        self.operands(|it| matches!(it, Operation::And))?.try_into().ok()
    }

    /// The error that it fails with, if that is all that it does.
    pub fn as_refusal(&self) -> Option<&Diagnostic> {
        match self.operation()? {
            Operation::Refuse(error) => Some(error),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Literal(Value::String(text)) => Some(text),
            _ => None,
        }
    }

    pub fn as_flag(&self) -> Option<bool> {
        match self.kind {
            ExprKind::Literal(Value::Bool(flag)) => Some(flag),
            _ => None,
        }
    }

    pub(super) fn operation(&self) -> Option<&Operation> {
        match &self.kind {
            ExprKind::Computed(computed) => Some(&computed.operation),
            _ => None,
        }
    }

    fn ends_in_path(&self) -> bool {
        let is_path = matches!(self.kind, ExprKind::Reference(_))
            || matches!(self.operation(), Some(Operation::Select | Operation::Variable(_)));
        is_path && !self.parts().is_empty()
    }
}

/// What stands for a reference's root and the first `steps` of its path.
pub struct Substitute {
    pub value: Expr,
    pub steps: usize,
}
