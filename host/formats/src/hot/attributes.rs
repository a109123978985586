//! What `get_resource` and `get_attr` give, for each kind of resource and for a group of them.

use mortise_model::blueprint::Blueprint;
use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Json, Span, Value};

use super::declarations::{Declaration, Role};
use super::null;
use super::translator::{Context, Translator};
use super::types::{Reads, Subject, Type};
use crate::foreign::resources::reference;
use crate::foreign::unsupported;

/// The output by which a nested template says what `get_resource` gives for it.
const OWN_ID: &str = "OS::stack_id";
/// Stands for each member of a group in turn. No resource can have this name.
const MEMBER: &str = "/member";

pub(super) enum Question<'q> {
    Id,
    All,
    /// With a path into it.
    Attribute(&'q str, Vec<Expr>),
}

/// The part of `whole` at `path`, or `otherwise` if there is none.
pub(super) fn along(whole: Expr, path: Vec<Expr>, otherwise: Expr) -> Expr {
    if path.is_empty() {
        return whole;
    }
    let span = &whole.span;
    let holes = [("it", &whole), ("path", &Expr::list(path, span)), ("otherwise", &otherwise)];
    Expr::formula("dig(it, path, otherwise)", &holes, span)
}

impl Translator<'_> {
    pub fn ask(&mut self, of: &Declaration, question: Question, at: &Span) -> Option<Expr> {
        let it = reference(&of.name, &[], at);
        match of.group {
            Some(_) => self.ask_group(of, &it, question, at),
            None => self.ask_one(of, it, question, at),
        }
    }

    fn ask_group(
        &mut self,
        of: &Declaration,
        group: &Expr,
        question: Question,
        at: &Span,
    ) -> Option<Expr> {
        let mut each = |question| {
            let answer = self.ask_one(of, Expr::reference(MEMBER, &[], at), question, at)?;
            Some(Expr::for_each(group.clone(), MEMBER, &answer, at))
        };
        let by_number = |list: Expr| {
            let code = "[list].map(it, toMap(range(size(it)).map(at, [at, it[at]])))[0]";
            Expr::formula(code, &[("list", &list)], at)
        };
        let (attribute, mut path) = match question {
            Question::Id => return Some(name_once_made(of, group)),
            Question::All => {
                let ids = each(Question::Id)?;
                return Some(Expr::map([("refs", ids.clone()), ("refs_map", by_number(ids))], at));
            }
            Question::Attribute(attribute, path) => (attribute, path),
        };
        if let Some(member) = attribute.strip_prefix("resource.") {
            let (number, attribute) = member.split_once('.').unwrap_or((member, ""));
            let Ok(number) = number.parse::<u32>() else {
                let message = format!("`{}` has no member `{number}`", of.name);
                self.report.error("unknown-reference", message, at, "members are numbered from 0");
                return None;
            };
            let it = group.clone().select(vec![Expr::literal(Json::from(number).into(), at)], at);
            let attribute = Some(attribute.to_owned())
                .filter(|it| !it.is_empty())
                .or_else(|| first_name(&mut path));
            let question =
                attribute.as_deref().map_or(Question::Id, |name| Question::Attribute(name, path));
            return self.ask_one(of, it, question, at);
        }
        match attribute {
            "refs" => Some(along(each(Question::Id)?, path, null(at))),
            "refs_map" => Some(along(by_number(each(Question::Id)?), path, null(at))),
            "removed_rsrc_list" => Some(Expr::list([], at)),
            "attributes" => {
                let name = first_name(&mut path).unwrap_or_default();
                each(Question::Attribute(&name, path)).map(by_number)
            }
            _ => each(Question::Attribute(attribute, path)),
        }
    }

    /// `it` is the resource, or one member of it.
    fn ask_one(
        &mut self,
        of: &Declaration,
        it: Expr,
        question: Question,
        at: &Span,
    ) -> Option<Expr> {
        let output = |name: &str| it.clone().select(vec![Expr::string(name, at)], at);
        match (&of.role, question) {
            (Role::Mapped(kind), question) => self.ask_mapped(of, kind, &it, question),
            (Role::Nested(module), Question::Id) if !module.outputs.contains_key(OWN_ID) => {
                Some(name_once_made(of, &it))
            }
            (Role::Nested(_), Question::Id) => Some(output(OWN_ID)),
            (Role::Nested(module), Question::Attribute(name, path)) => {
                let name = name.strip_prefix("Outputs.").unwrap_or(name);
                self.check_output(of, module, name, at)?;
                Some(along(output(name), path, null(at)))
            }
            (Role::Borrowed(_), _) if of.group.is_some() => {
                self.unreadable("reading a group of this type", at)
            }
            (Role::Borrowed(kind), Question::Id) => kind.attribute(&of.name, None, at),
            (Role::Borrowed(kind), Question::Attribute(name, path)) => {
                match kind.attribute(&of.name, Some(name), at) {
                    Some(value) => Some(along(value, path, null(at))),
                    None => {
                        self.unreadable(&format!("`{name}` of `{}`", of.written_type.value), at)
                    }
                }
            }
            (Role::Borrowed(_), Question::All) => {
                self.unreadable("reading all attributes of this type", at)
            }
            (_, Question::All) => Some(it),
            (_, Question::Id) => Some(output("id")),
            (_, Question::Attribute(name, path)) => Some(along(output(name), path, null(at))),
        }
    }

    fn check_output(
        &mut self,
        of: &Declaration,
        module: &Blueprint,
        name: &str,
        at: &Span,
    ) -> Option<()> {
        let error = match name {
            _ if module.outputs.contains_key(name) => return Some(()),
            _ if name.starts_with("resource.") => unsupported(
                "reading a resource inside a nested template",
                at,
                "give that template an output for it",
            ),
            _ => {
                no_attribute(of, name, at).suggest(name, module.outputs.keys().map(String::as_str))
            }
        };
        self.report.0.push(error);
        None
    }

    fn ask_mapped(
        &mut self,
        of: &Declaration,
        kind: &Type,
        it: &Expr,
        question: Question,
    ) -> Option<Expr> {
        let at = &it.span;
        let (name, path) = match question {
            Question::Id => {
                return self.read(kind.id, Subject { of, it, name: "", path: Vec::new() });
            }
            Question::All => {
                let one = |(name, reads): &(&'static str, Reads)| {
                    Some((*name, self.read(*reads, Subject { of, it, name, path: Vec::new() })?))
                };
                return Some(Expr::map(
                    kind.attributes.iter().filter(|it| it.0 != "*").filter_map(one),
                    at,
                ));
            }
            Question::Attribute(name, path) => (name, path),
        };
        let lacking = || kind.lacking.split_whitespace().chain(["show"]);
        if let Some((_, reads)) =
            kind.attributes.iter().find(|(known, _)| [name, "*"].contains(known))
        {
            return self.read(*reads, Subject { of, it, name, path });
        }
        if lacking().any(|known| known == name) {
            return self.unreadable(&format!("`{name}` of `{}`", kind.table.name), at);
        }
        let known = kind.attributes.iter().map(|it| it.0).chain(lacking());
        self.report.0.push(no_attribute(of, name, at).suggest(name, known));
        None
    }

    fn read(&mut self, reads: Reads, mut subject: Subject) -> Option<Expr> {
        let (of, it) = (subject.of, subject.it);
        let at = &it.span;
        let value = match reads {
            Reads::Formula(code) => Expr::formula(code, &[("it", it)], at),
            Reads::Name => name_once_made(of, it),
            Reads::Property(_) if of.group.is_some() => {
                return self.unreadable(&format!("`{}` of a group's members", subject.name), at);
            }
            Reads::Property(names) => self.property(of, names).unwrap_or_else(|| match names {
                ["name"] => name_once_made(of, it),
                _ => null(at),
            }),
            Reads::By(read) => read(&mut subject, self)?,
        };
        Some(along(value, subject.path, null(at)))
    }

    /// Nothing that runs depends on an output of the top template, so there it is only null.
    pub fn unreadable(&mut self, what: &str, at: &Span) -> Option<Expr> {
        if self.context == Context::Output && self.template.nested_as.is_none() {
            let warning = Diagnostic::warning(
                "not-applied",
                format!("{what} is not supported, so this is null"),
            );
            self.report
                .0
                .push(warning.at(at).help("remove the output, or ask the cloud's own client"));
            return Some(null(at));
        }
        self.report.0.push(unsupported(what, at, "remove what reads it"));
        None
    }
}

pub(super) fn no_attribute(of: &Declaration, name: &str, at: &Span) -> Diagnostic {
    Diagnostic::error("unknown-reference", format!("`{}` has no attribute `{name}`", of.name))
        .at(at)
}

/// For what has no ID of its own. Whatever reads it still waits for it.
fn name_once_made(of: &Declaration, it: &Expr) -> Expr {
    Expr::formula(
        "[name, it][0]",
        &[("name", &Expr::string(&of.name, &it.span)), ("it", it)],
        &it.span,
    )
}

/// Takes the path's first key off it, if that is written out.
fn first_name(path: &mut Vec<Expr>) -> Option<String> {
    let Value::String(name) = path.first()?.constant()? else { return None };
    path.remove(0);
    Some(name)
}
