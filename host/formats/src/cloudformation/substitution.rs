//! `Fn::Sub`.

use std::collections::HashMap;

use mortise_model::Span;
use mortise_model::expr::Expr;

use super::calls::Call;
use super::functions::Translator;
use crate::document::Node;
use crate::foreign::properties::is_null;

const FORM: &str = "TEXT`, or `[TEXT, {NAME: VALUE}]";

impl Translator<'_> {
    pub fn substitute(&mut self, call: &Call) -> Option<Expr> {
        let (node, variables) = match call.argument.items() {
            Some([text, variables]) => (text, variables.entries()),
            Some([text]) => (text, Some(&[][..])),
            _ => (&call.argument, Some(&[][..])),
        };
        let given = node.text().filter(|_| node.tag.is_none()).zip(variables);
        let (text, variables) = given.or_else(|| self.misused(call, FORM))?;
        self.check_text(text, &node.span);
        let variables: HashMap<_, _> = variables.iter().map(|it| (&*it.key, &it.value)).collect();
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some((before, opened)) = rest.split_once("${") {
            parts.push(Expr::string(before, &node.span));
            let offset = text.len() - opened.len() - 2;
            if let Some(after) = opened.strip_prefix('!') {
                parts.push(Expr::string("${", &node.span));
                rest = after;
                continue;
            }
            let Some((name, after)) = opened.split_once('}').filter(|it| !it.0.contains('\n'))
            else {
                let help = "close it with `}`, or write `${!` for the text `${`";
                self.report.error(
                    "bad-call",
                    "this `${` is never closed",
                    &place(node, offset, 2),
                    help,
                );
                return None;
            };
            let span = place(node, offset, name.chars().count() + 3);
            let part = match variables.get(name.trim()) {
                Some(value) => self.write_again("", value, &span, Self::text),
                None => self.variable(name.trim(), &span),
            };
            parts.extend(
                Some(part.unwrap_or_else(|| Expr::unknown(&span))).filter(|it| !is_null(it)),
            );
            rest = after;
        }
        parts.push(Expr::string(rest, &node.span));
        parts.retain(|part| part.constant().is_none_or(|value| value.as_str() != Some("")));
        Some(Expr::template(parts, call.span))
    }

    fn variable(&mut self, name: &str, span: &Span) -> Option<Expr> {
        let template = self.template;
        match name.split_once('.') {
            Some((resource, attribute)) if template.resources.contains_key(resource) => {
                self.attribute(resource, attribute, span)
            }
            _ => self.lookup(name, span, "if it is a shell's variable, write `${!NAME}`"),
        }
    }
}

/// Where the text of `node` from `offset` on was written.
fn place(node: &Node, offset: usize, length: usize) -> Span {
    let exact = node.scalar().and_then(|scalar| {
        let anchors = scalar.anchors.as_deref()?;
        let anchor = anchors[..anchors.partition_point(|it| it.offset <= offset)].last()?;
        let column = anchor.column + scalar.text[anchor.offset..offset].chars().count() as u32;
        Some(Span { line: anchor.line, column, length: length as u32, ..node.span.clone() })
    });
    exact.unwrap_or_else(|| node.span.clone())
}
