//! AWS's types for another format's reader, since Heat lets a HOT template declare them.

use mortise_model::expr::Expr;
use mortise_model::{Span, Spanned};

use super::Template;
use super::declarations::{Declaration, RESOURCE, Role};
use super::references::compute;
use super::types::{self, Attribute, Config, Type, Written};
use crate::document::{Content, Node};
use crate::foreign::properties::Mapper;

#[derive(Clone, Copy)]
pub(crate) struct Borrowed(&'static Type);

pub(crate) fn find(written_type: &str) -> Option<Borrowed> {
    types::find(written_type).map(Borrowed)
}

impl Borrowed {
    /// The Mortise type that serves.
    pub fn ours(self) -> &'static str {
        self.0.ours
    }

    /// Its config and its time limit in seconds, as if it stood alone in a template of Heat's.
    pub fn config(self, properties: &Expr, at: &Span, mapper: &mut Mapper) -> (Expr, Option<Expr>) {
        let bare = Node { span: at.clone(), tag: None, content: Content::Map([].into()) };
        let name = self.0.table.name;
        let declaration = Declaration {
            name,
            span: at,
            written_type: Spanned { value: name.to_owned(), span: at.clone() },
            fields: mapper.report.fields(name, &bare, &RESOURCE),
            role: Role::Mapped(self.0),
        };
        let resources = [(name, declaration)].into();
        let template = Template { is_heat: true, resources, ..Template::default() };
        let written = Written { properties: properties.clone(), when: None, after: Vec::new() };
        match types::configure(&template, &[(name, written)].into(), mapper.reborrow()).remove(name)
        {
            Some(Config { with, timeout_seconds }) => (with, timeout_seconds),
            None => (Expr::unknown(at), None),
        }
    }

    /// An attribute of the resource `name`, or with none, what a reference to it gives.
    pub fn attribute(self, name: &str, attribute: Option<&str>, at: &Span) -> Option<Expr> {
        let how = match attribute {
            Some(wanted) => self.0.attributes.iter().find(|(it, _)| *it == wanted)?.1,
            None => self.0.reference,
        };
        match how {
            Attribute::Formula(code) | Attribute::Near(code, _) => {
                Some(compute(code, name, None, at))
            }
            _ => None,
        }
    }
}
