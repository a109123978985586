//! A resource as the template declares it, before any function is read.

use mortise_model::blueprint::Kind;
use mortise_model::{Span, Spanned};

use super::calls::{self, Call};
use super::types::{self, Type};
use crate::document::{Entry, Node};
use crate::fields::{Fields, Report, Shape, pasted};
use crate::foreign::resources::nested;
use crate::foreign::unsupported;
use crate::reading::Reading;

pub(super) const RESOURCE: Shape = Shape {
    otherwise: Some("if it is a property of the resource's type, move it under `Properties`"),
    ..Shape::new(
        "a resource",
        &[
            "Type",
            "Properties",
            "Condition",
            "DependsOn",
            "Metadata",
            "Description",
            "Version",
            "DeletionPolicy",
            "UpdateReplacePolicy",
            "CreationPolicy",
            "UpdatePolicy",
        ],
    )
};

pub(super) struct Declaration<'a> {
    pub name: &'a str,
    pub span: &'a Span,
    pub written_type: Spanned<String>,
    pub fields: Fields<'a>,
    pub role: Role<'a>,
}

pub(super) enum Role<'a> {
    /// One of Mortise's types serves.
    Mapped(&'static Type),
    /// It only joins others, and is made as a part of one of them.
    Folded {
        into: &'a str,
    },
    Nested(Kind),
    /// A plugin may declare its type.
    Other,
    Broken,
}

impl<'a> Declaration<'a> {
    pub fn is(&self, written_type: &str) -> bool {
        self.written_type.value == written_type
    }

    pub fn property(&self, name: &str) -> Option<&'a Node> {
        self.fields.get("Properties")?.get(name)
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.fields.get(key)?.text()
    }

    pub fn depends_on(&self) -> &'a [Node] {
        let node = self.fields.get("DependsOn").filter(|node| !node.is_null());
        node.map_or(&[], |node| node.items().unwrap_or(std::slice::from_ref(node)))
    }

    pub fn is_retained(&self) -> bool {
        self.text("DeletionPolicy").is_some_and(|policy| policy.starts_with("Retain"))
    }
}

pub(super) fn read<'a>(entry: &'a Entry, folder: &str, reading: &mut Reading) -> Declaration<'a> {
    let Entry { key: name, key_span: span, value } = entry;
    let report = &mut reading.report;
    // AWS allows only letters and digits, and Heat more.
    if name.is_empty() || !name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it)) {
        let help = pasted(name).unwrap_or("use letters and digits".to_owned());
        report.error("bad-name", format!("`{name}` cannot name a resource"), span, help);
    }
    let fields = report.fields(name, value, &RESOURCE);
    if fields.lacks(&["Type"]) {
        let help = "add one, as in `Type: AWS::EC2::Instance`";
        report.error("missing-key", format!("`{name}` has no type"), span, help);
    }
    let node = fields.get("Type").filter(|node| calls::is_constant(node, report));
    let text = node.and_then(|node| report.text("Type", node));
    let at = node.map_or(span, |node| &node.span).clone();
    let written_type = Spanned { value: text.unwrap_or_default().to_owned(), span: at };
    let mut declaration = Declaration { name, span, written_type, fields, role: Role::Broken };
    declaration.role = match text {
        None => Role::Broken,
        Some(types::STACK) => Role::Nested(match location(&declaration, report) {
            Some((path, at)) => nested(path, at, folder, reading),
            None => Kind::Broken,
        }),
        Some(other) => types::find(other).map_or(Role::Other, Role::Mapped),
    };
    declaration
}

/// That it has none is reported with its other properties.
fn location<'a>(stack: &Declaration<'a>, report: &mut Report) -> Option<(&'a str, &'a Span)> {
    let node = stack.property("TemplateURL")?;
    if let Some(call) = Call::of(node) {
        let help = "write the nested template's path, relative to this file";
        report.0.push(unsupported("computing `TemplateURL`", call.span, help));
        return None;
    }
    Some((report.text("TemplateURL", node)?, &node.span))
}
