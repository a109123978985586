//! Turns a template's values into expressions.

use indexmap::IndexMap;
use mortise_model::expr::{self, Expr};
use mortise_model::files::Files;
use mortise_model::{Diagnostic, Json, Limits, Span};

use super::Template;
use super::declarations::Declaration;
use super::versions::Standing;
use crate::document::{Content, Entry, Node, past_limit, yaml11};
use crate::fields::Report;
use crate::foreign::properties::Mapper;
use crate::foreign::scalars;
use crate::reading::Reading;

/// How many bytes of repeated text count as one value.
const BYTES_IN_A_VALUE: usize = 256;

/// Where a value is written, which decides what some functions give.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Context {
    Resource,
    /// In a group's `resource_def`, where this text stands for the member's number.
    Member(String),
    /// In a server's `networks`, where a port stands for itself and not for its server.
    Networks,
    Condition,
    Output,
}

pub(super) struct Translator<'a> {
    pub template: &'a Template,
    pub files: &'a dyn Files,
    pub limits: &'a Limits,
    pub report: &'a mut Report,
    /// For the blueprint.
    pub rules: Vec<Expr>,
    pub context: Context,
    /// Where the template uses `resource_facade`, if it does.
    pub facade: Option<Span>,
    /// The conditions and properties that are being written out in another's place.
    trail: Vec<String>,
    depth: usize,
    /// How many more values may be written out so. None once a limit has been reported.
    room: Option<usize>,
}

impl<'a> Translator<'a> {
    pub fn new(template: &'a Template, reading: &'a mut Reading) -> Self {
        let Reading { files, limits, report, .. } = reading;
        let (rules, trail, room) = (Vec::new(), Vec::new(), Some(limits.alias_nodes));
        Self {
            template,
            files: *files,
            limits,
            report,
            rules,
            context: Context::Resource,
            facade: None,
            trail,
            depth: 0,
            room,
        }
    }

    pub fn mapper(&mut self) -> Mapper<'_> {
        Mapper::new(self.report, &mut self.rules)
    }

    pub fn within<T>(&mut self, context: Context, translate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let translated = translate(self);
        self.context = outer;
        translated
    }

    pub fn value(&mut self, node: &Node) -> Expr {
        let span = &node.span;
        self.deeper(node, |this| match (this.call(node), &node.content) {
            (Some(call), _) => this.function(call),
            (_, Content::Scalar(scalar)) => {
                Some(match scalars::scalar(scalar, node, this.report) {
                    Json::String(text) => this.text(&text, span),
                    other => Expr::literal(other.into(), span),
                })
            }
            (_, Content::List(items)) => {
                let list = Expr::list(items.iter().map(|item| this.value(item)), span);
                Some(without_gaps(list, items.iter()))
            }
            (_, Content::Map(entries)) => {
                let map = this.entries(entries, span);
                Some(without_gaps(map, entries.iter().map(|it| &it.value)))
            }
        })
    }

    fn entries(&mut self, entries: &[Entry], span: &Span) -> Expr {
        let entry = |it: &Entry| {
            (
                yaml11::key(it),
                expr::Entry { key_span: it.key_span.clone(), value: self.value(&it.value) },
            )
        };
        Expr::from_entries(entries.iter().map(entry).collect::<IndexMap<_, _>>(), span)
    }

    /// Text, with a member's number wherever it has what stands for that.
    pub fn text(&self, text: &str, span: &Span) -> Expr {
        match &self.context {
            Context::Member(variable) if text.contains(variable) => {
                let parts = text.split(variable).flat_map(|part| {
                    [Expr::reference("index", &[], span), Expr::string(part, span)]
                });
                Expr::template(parts.skip(1), span)
            }
            _ => Expr::string(text, span),
        }
    }

    /// The function that a map of one key calls, if this version has one of that name.
    pub fn call<'n>(&mut self, node: &'n Node) -> Option<&'n Entry> {
        let [call] = node.entries()? else { return None };
        let (version, name) = (self.template.version, &call.key);
        let found = match version.standing(name)? {
            Standing::Present => return Some(call),
            Standing::Later(first) => Diagnostic::warning(
                "wrong-version",
                format!("`{name}` is only data in version {version}"),
            )
            .help(format!(
                "if you mean the function, set `heat_template_version` to {first} or later"
            )),
            Standing::RemovedIn(end) => Diagnostic::error(
                "wrong-version",
                format!("`{name}` was removed in version {end}"),
            )
            .help("use HOT's own functions, such as `get_param`, `get_resource` and `list_join`"),
        };
        let is_call = found.is_error();
        self.report.0.push(found.at(&call.key_span));
        is_call.then_some(call)
    }

    /// Reports that a function's argument does not have the form `usage`.
    pub fn misused<T>(&mut self, call: &Entry, usage: &str) -> Option<T> {
        let message = format!("`{}` cannot take this", call.key);
        self.report.error(
            "bad-function",
            message,
            &call.value.span,
            format!("write `{}: {usage}`", call.key),
        );
        None
    }

    /// A property of any resource, written out again where it is needed. Unlike an output of
    /// that resource, it can be checked before anything is made.
    pub fn property(&mut self, of: &Declaration, names: &[&str]) -> Option<Expr> {
        let node = of.property(names)?;
        let path = format!("{}.{}", of.name, names[0]);
        Some(self.again(path, &node.span, |this| {
            this.within(Context::Resource, |this| this.value(node))
        }))
    }

    /// Translates what `name` stands for, unless that is already being done.
    pub fn again(
        &mut self,
        name: String,
        at: &Span,
        translate: impl FnOnce(&mut Self) -> Expr,
    ) -> Expr {
        if self.trail.contains(&name) {
            self.report.error("cycle", format!("`{name}` needs itself"), at, "remove one link");
            return Expr::unknown(at);
        }
        self.trail.push(name);
        let translated = translate(self);
        self.trail.pop();
        translated
    }

    /// Goes one level into a value, within the limits. What cannot be translated is unknown.
    pub fn deeper(
        &mut self,
        node: &Node,
        translate: impl FnOnce(&mut Self) -> Option<Expr>,
    ) -> Expr {
        let span = &node.span;
        if !self.trail.is_empty() && !self.spend(node.text().map_or(0, str::len), span) {
            return Expr::unknown(span);
        }
        self.depth += 1;
        let translated = translate(self);
        self.depth -= 1;
        translated.unwrap_or_else(|| Expr::unknown(span))
    }

    /// Whether there is room to repeat one more value, with that much text.
    pub fn spend(&mut self, bytes: usize, at: &Span) -> bool {
        let Some(room) = self.room else { return false };
        let is_deep = self.depth > self.limits.nesting;
        self.room = room.checked_sub(1 + bytes / BYTES_IN_A_VALUE).filter(|_| !is_deep);
        if self.room.is_none() {
            let (how, setting) =
                if is_deep { ("too deeply", "nesting") } else { ("too often", "alias_nodes") };
            let what = format!("conditions, configs and files are used in each other {how}");
            self.report.0.push(past_limit(what, "simplify them", setting).at(at));
        }
        self.room.is_some()
    }
}

/// An `if` with no value for a false condition leaves its item out.
fn without_gaps<'n>(whole: Expr, mut parts: impl Iterator<Item = &'n Node>) -> Expr {
    match parts.any(may_be_left_out) {
        true => Expr::formula("compact(it)", &[("it", &whole)], &whole.span),
        false => whole,
    }
}

fn may_be_left_out(node: &Node) -> bool {
    match node.get("if").and_then(Node::items) {
        Some([_, _]) => true,
        Some([_, branches @ ..]) => branches.iter().any(may_be_left_out),
        _ => false,
    }
}
