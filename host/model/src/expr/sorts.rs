//! What type an expression's value is sure to have, without computing it.

use cel::common::ast::operators as names;

use super::comprehension::Kind;
use super::{Expr, ExprKind, Operation, Reference};
use crate::Value;

/// A type of value other than null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Bool,
    Number,
    Text,
    List,
    Map,
}

/// What is sure about the values of references, such as an input's declared type.
pub type Sorts<'a> = &'a dyn Fn(&Reference) -> Option<Sort>;

/// A function that is left out is only tidied around less.
const RESULTS: [(Sort, &str); 5] = [
    (Sort::Bool, "!_ _==_ _!=_ _<_ _<=_ _>_ _>=_ @in bool contains endsWith matches startsWith"),
    (Sort::Number, "-_ _-_ _*_ _/_ _%_ double int size"),
    (
        Sort::Text,
        "base64 digest fromBase64 join lower pythonText replace string substitute toJson trim type \
         upper urlEncode",
    ),
    (Sort::List, "combinations distinct flatten keys range split subnets values"),
    (Sort::Map, "merge toMap"),
];

impl Expr {
    /// None if it may be null, or of several types.
    pub fn sort(&self, known: Sorts) -> Option<Sort> {
        let computed = match &self.kind {
            ExprKind::Literal(Value::Bool(_)) => return Some(Sort::Bool),
            ExprKind::Literal(Value::Number(_)) => return Some(Sort::Number),
            ExprKind::Literal(Value::String(_)) | ExprKind::Template(_) => return Some(Sort::Text),
            ExprKind::Literal(Value::List(_)) | ExprKind::List(_) => return Some(Sort::List),
            ExprKind::Literal(Value::Map(_)) | ExprKind::Map(_) => return Some(Sort::Map),
            ExprKind::Literal(_) => return None,
            ExprKind::Reference(reference) => return known(reference),
            ExprKind::Computed(computed) => computed,
        };
        let operand = |at: usize| computed.operands[at].sort(known);
        match &computed.operation {
            Operation::Variable(_) | Operation::Select | Operation::Refuse(_) => None,
            Operation::Map => Some(Sort::Map),
            Operation::Comprehension(Kind::Map | Kind::Filter) => Some(Sort::List),
            Operation::Has | Operation::And | Operation::Or | Operation::Comprehension(_) => {
                Some(Sort::Bool)
            }
            Operation::Conditional => operand(1).filter(|then| operand(2) == Some(*then)),
            Operation::Call(function) => match function.name {
                names::ADD => operand(1).or_else(|| operand(0)),
                "compact" => operand(0),
                name => {
                    let lists = |(_, names): &&(_, &str)| names.split(' ').any(|it| it == name);
                    RESULTS.iter().find(lists).map(|(sort, _)| *sort)
                }
            },
        }
    }
}
