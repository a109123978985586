//! The functions that read what is outside the value: parameters, files and resources.

use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Span};

use super::attributes::{Question, along};
use super::declarations::Declaration;
use super::locations::locate;
use super::translator::{Context, Translator};
use super::versions::Version;
use crate::document::{Entry, Node};
use crate::foreign::unsupported;
use crate::reading::unreadable;

const PSEUDO: [(&str, &str); 3] = [
    ("OS::stack_name", "deployment.name"),
    ("OS::stack_id", "deployment.name"),
    ("OS::project_id", "string(deployment.account)"),
];

impl<'a> Translator<'a> {
    pub fn get_param(&mut self, call: &Entry) -> Option<Expr> {
        let arguments = call.value.items().unwrap_or(std::slice::from_ref(&call.value));
        let Some((name, path)) = arguments.split_first().filter(|(name, _)| !name.is_null()) else {
            return self.misused(call, "NAME or [NAME, KEY, ...]");
        };
        let (span, parameters) = (&name.span, &self.template.parameters);
        let whole = match name.text() {
            None => Expr::reference("inputs", &[], span).select(vec![self.value(name)], span),
            Some(name) if parameters.contains(name) => Expr::reference("inputs", &[name], span),
            Some(name) => {
                let Some((_, code)) = PSEUDO.iter().find(|(pseudo, _)| *pseudo == name) else {
                    let error = Diagnostic::error(
                        "unknown-reference",
                        format!("there is no parameter `{name}`"),
                    );
                    let known = parameters.iter().map(String::as_str).chain(PSEUDO.map(|it| it.0));
                    self.report.0.push(error.at(span).suggest(name, known));
                    return None;
                };
                Expr::formula(code, &[], span)
            }
        };
        let path = path.iter().map(|key| self.value(key)).collect();
        let value = along(whole, path, Expr::string("", span));
        let Context::Member(variable) = &self.context else { return Some(value) };
        let number = Expr::map([(variable, Expr::reference("index", &[], span))], span);
        Some(Expr::formula("replaceIn(it, number)", &[("it", &value), ("number", &number)], span))
    }

    pub fn get_file(&mut self, call: &Entry) -> Option<Expr> {
        let span = &call.value.span;
        let Some(location) = call.value.text() else { return self.misused(call, "PATH") };
        let text = locate(location, &self.template.folder, span, self.files).and_then(|path| {
            let content = self.files.read(&path).map_err(|it| unreadable(it).at(span))?;
            String::from_utf8(content.into()).map_err(|_| {
                let error =
                    Diagnostic::error("bad-file", format!("`{location}` is not text in UTF-8"));
                error.at(span).help("save it as UTF-8, or if it is not text, in base64").into()
            })
        });
        let text = text.map_err(|error| self.report.0.push(*error)).ok()?;
        self.spend(text.len(), span).then(|| self.text(&text, span))
    }

    pub fn get_resource(&mut self, call: &Entry) -> Option<Expr> {
        let of = self.resource(&call.value)?;
        let value = self.ask(of, Question::Id, &call.value.span)?;
        Some(self.if_made(of, value))
    }

    pub fn get_attr(&mut self, call: &Entry) -> Option<Expr> {
        let Some([name, rest @ ..]) = call.value.items() else {
            return self.misused(call, "[RESOURCE, ATTRIBUTE, KEY, ...]");
        };
        let (of, at) = (self.resource(name)?, &name.span);
        let value = match rest {
            [] => {
                let early =
                    self.template.version.lacks(Version::LIBERTY, "`get_attr` with no attribute");
                self.report.0.extend(early.map(|it| it.at(at)));
                self.ask(of, Question::All, at)?
            }
            [attribute, path @ ..] => {
                let name = self.written_name("an attribute", attribute)?;
                let path = path.iter().map(|key| self.value(key)).collect();
                self.ask(of, Question::Attribute(name, path), &attribute.span)?
            }
        };
        Some(self.if_made(of, value))
    }

    /// The resource that a node names.
    pub fn resource(&mut self, node: &Node) -> Option<&'a Declaration> {
        let (name, at) = (self.written_name("a resource", node)?, &node.span);
        let resources = &self.template.resources;
        if self.context == Context::Condition {
            let message = format!("a condition cannot read the resource `{name}`");
            self.report.error("unknown-until-apply", message, at, "use parameters");
            return None;
        }
        let found = resources.get(name);
        self.report.0.extend(found.is_none().then(|| self.template.no_such_resource(name, at)));
        found
    }

    fn written_name<'n>(&mut self, of: &str, node: &'n Node) -> Option<&'n str> {
        if self.call(node).is_some() {
            let help = "write it out, and choose between several with `if`";
            self.report.0.push(unsupported(
                &format!("computing the name of {of}"),
                &node.span,
                help,
            ));
            return None;
        }
        self.report.prose(&format!("the name of {of}"), node)
    }
}

impl super::Template {
    fn no_such_resource(&self, name: &str, at: &Span) -> Diagnostic {
        let error =
            Diagnostic::error("unknown-reference", format!("there is no resource `{name}`")).at(at);
        match self.parameters.contains(name) {
            true => error.help("it is a parameter, so read it with `get_param`"),
            false => error.suggest(name, self.resources.keys().map(String::as_str)),
        }
    }
}
