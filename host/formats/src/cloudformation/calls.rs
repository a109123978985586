//! Finds the calls of intrinsic functions, in their long form and as YAML tags.

use mortise_model::Span;

use crate::document::{Content, Entry, Node, Style};
use crate::fields::Report;
use crate::foreign::unsupported;

pub(super) struct Call<'a> {
    /// Without `Fn::` or `!`.
    pub name: &'a str,
    pub argument: Node,
    pub span: &'a Span,
}

impl<'a> Call<'a> {
    /// `{Condition: NAME}` is left out, since it is a call only in a condition.
    pub fn of(node: &'a Node) -> Option<Self> {
        if let Some(tag) = &node.tag {
            let mut argument = Node { tag: None, ..node.clone() };
            if let Content::Scalar(scalar) = &mut argument.content {
                scalar.style = Style::Text;
            }
            return Some(Self {
                name: tag.strip_prefix('!').unwrap_or(tag),
                argument,
                span: &node.span,
            });
        }
        let [Entry { key, key_span, value }] = node.entries()? else { return None };
        let name = key.strip_prefix("Fn::").or((**key == *"Ref").then_some(key))?;
        Some(Self { name, argument: value.clone(), span: key_span })
    }

    /// Whether only a transform gives it a meaning.
    pub fn is_macro(&self) -> bool {
        ["Transform", "Length", "ToJsonString"].contains(&self.name) || self.name.contains("::")
    }

    pub fn refuse_macro(&self, report: &mut Report) {
        refuse_macro(self.name, self.span, report);
    }
}

pub(super) fn refuse_macro(name: &str, at: &Span, report: &mut Report) {
    let help = "it needs a transform or a preprocessor: write out what it stands for";
    report.0.push(unsupported(&format!("`{name}`"), at, help));
}

/// The name that a `Ref` or a `Fn::GetAtt` reads.
pub(super) fn named(node: &Node) -> Option<String> {
    let Call { name, argument, .. } = Call::of(node)?;
    let first = argument.items().map_or(Some(&argument), <[Node]>::first)?.text()?;
    match name {
        "Ref" => Some(first.to_owned()),
        "GetAtt" => first.split('.').next().map(str::to_owned),
        _ => None,
    }
}

/// The entries of a top-level section, without the loops and includes of transforms.
pub(super) fn section<'a>(key: &str, node: &'a Node, report: &mut Report) -> Vec<&'a Entry> {
    let entries = report.entries(key, node).iter();
    let (macros, own): (Vec<_>, _) = entries.partition(|entry| entry.key.starts_with("Fn::"));
    macros.iter().for_each(|entry| refuse_macro(&entry.key, &entry.key_span, report));
    own
}

/// Reports each call in a place where none may be.
pub(super) fn is_constant(node: &Node, report: &mut Report) -> bool {
    let before = report.0.len();
    match Call::of(node) {
        Some(call) if call.is_macro() => call.refuse_macro(report),
        Some(call) => {
            let help = "write the value out, in quotes if it starts with `!`";
            report.error("misplaced-expression", "no function can be used here", call.span, help);
        }
        None => {
            let values = node.entries().into_iter().flatten().map(|entry| &entry.value);
            for child in node.items().into_iter().flatten().chain(values) {
                is_constant(child, report);
            }
        }
    }
    report.0.len() == before
}
