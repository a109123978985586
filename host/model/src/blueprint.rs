//! The one model that every file format is read into.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use regex::Regex;

use crate::expr::Expr;
use crate::files::Files;
use crate::inventory::Inventory;
use crate::{Diagnostic, Json, Span, Spanned, Value};

/// Names that expressions give a meaning of their own, so that no resource may have them.
pub const RESERVED_NAMES: [&str; 5] = ["inputs", "index", "each", "deployment", "inventory"];

#[derive(Clone, Debug, Default)]
pub struct Blueprint {
    /// What the file was written in, such as `mortise`.
    pub format: String,
    /// The folder that its own paths are relative to, within the top blueprint's. Empty there.
    pub folder: String,
    pub description: Option<String>,
    /// The plugins that it needs, by name.
    pub plugins: IndexMap<String, Requirement>,
    pub inputs: IndexMap<String, Input>,
    pub resources: IndexMap<String, Arc<Resource>>,
    pub outputs: IndexMap<String, Output>,
    /// Computed from the inputs before anything is made, for the errors that they give.
    pub rules: Vec<Expr>,
    /// Each is a map of settings, computed from the inputs. See [`crate::policy`].
    pub policies: IndexMap<String, Spanned<Expr>>,
    /// What expressions see as `inventory`, if one was given.
    pub inventory: Option<Value>,
}

impl Blueprint {
    /// Its own, and none of its modules'.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let outputs = self.outputs.values().map(|output| &output.value);
        let resources = self.resources.values().flat_map(|resource| resource.expressions());
        let policies = self.policies.values().map(|policy| &policy.value);
        resources.chain(outputs).chain(&self.rules).chain(policies)
    }

    pub fn expressions_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let outputs = self.outputs.values_mut().map(|output| &mut output.value);
        let resources =
            self.resources.values_mut().flat_map(|it| Arc::make_mut(it).expressions_mut());
        let policies = self.policies.values_mut().map(|policy| &mut policy.value);
        resources.chain(outputs).chain(&mut self.rules).chain(policies)
    }
}

#[derive(Clone, Debug)]
pub struct Requirement {
    pub span: Span,
    /// A range such as `^1.2`.
    pub version: Option<Spanned<String>>,
    /// Where to install it from.
    pub source: Option<String>,
    /// What `mortise.lock` beside the top blueprint records for it.
    pub locked: Option<Spanned<crate::Digest>>,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub span: Span,
    /// Its type and constraints, as JSON Schema, with three more keywords:
    /// - `x-split`: `{on, trim, empty}` makes a list of text. `empty` is the list for no text.
    /// - `x-spellings`: a map from words in lower case to the values that they stand for.
    /// - `x-help`: the author's words for the constraints beside it and under it.
    pub schema: Json,
    pub default: Option<Spanned<Value>>,
    pub secret: bool,
    pub description: Option<String>,
    /// The author's own words for what the constraints ask.
    pub constraint_description: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub value: Expr,
    pub description: Option<String>,
    pub secret: bool,
}

#[derive(Clone, Debug)]
pub struct Resource {
    /// Of its name.
    pub span: Span,
    pub kind: Kind,
    /// The type as the file wrote it. None for what a reader added of its own.
    pub source_type: Option<String>,
    /// For a type that the reader left to the plugins: one of its own that is spelt nearly so.
    pub near_type: Option<&'static str>,
    /// A type's config, or a module's inputs. An empty map at the name's span if left out.
    pub with: Expr,
    /// A reference to the machine, or to a resource that is on one.
    pub on: Option<Expr>,
    /// References to what must be ready first.
    pub after: Vec<Expr>,
    pub repeat: Option<Repeat>,
    pub when: Option<Expr>,
    pub target: Option<Expr>,
    pub ready: Option<Ready>,
    /// For each step, retries and waiting included.
    pub timeout: Option<Duration>,
    /// In place of `timeout`, one that is computed from the inputs.
    pub timeout_seconds: Option<Expr>,
    /// How many more times to try a step whose failure would otherwise be final.
    pub retry: u32,
    pub protect: bool,
    pub retain: bool,
    /// Earlier names or addresses, relative to the same blueprint.
    pub was: Vec<Spanned<String>>,
    pub batch: Option<Batch>,
    pub tolerate: Option<Tolerance>,
    pub phase: Option<String>,
    /// For a machine: a map with the fields of [`crate::machine::Access`].
    pub login: Option<Expr>,
}

impl Resource {
    /// The root by which a reference names a resource that has one of the [`RESERVED_NAMES`], as
    /// one in another tool's template may. No name in CEL looks like it.
    pub fn escaped(name: &str) -> String {
        format!("`{name}`")
    }

    /// The name of the resource that a reference's root means, if it is not a reserved name.
    pub fn named_by(root: &str) -> Option<&str> {
        let inner = root.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        let escaped = inner.filter(|name| RESERVED_NAMES.contains(name));
        escaped.or((!RESERVED_NAMES.contains(&root)).then_some(root))
    }

    /// One with nothing but its config.
    pub fn new(kind: Kind, with: Expr, span: Span) -> Self {
        Self {
            span,
            kind,
            source_type: None,
            near_type: None,
            with,
            on: None,
            after: Vec::new(),
            repeat: None,
            when: None,
            target: None,
            ready: None,
            timeout: None,
            timeout_seconds: None,
            retry: 0,
            protect: false,
            retain: false,
            was: Vec::new(),
            batch: None,
            tolerate: None,
            phase: None,
            login: None,
        }
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let repeat = self.repeat.as_ref().map(|(Repeat::Count(it) | Repeat::ForEach(it))| it);
        let ready = self.ready.as_ref().map(|ready| &ready.subject);
        let (on, when, target) = (self.on.as_ref(), self.when.as_ref(), self.target.as_ref());
        let (login, timeout) = (self.login.as_ref(), self.timeout_seconds.as_ref());
        let optional = [on, repeat, when, target, ready, login, timeout];
        [&self.with].into_iter().chain(&self.after).chain(optional.into_iter().flatten())
    }

    pub fn expressions_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let repeat = self.repeat.as_mut().map(|(Repeat::Count(it) | Repeat::ForEach(it))| it);
        let ready = self.ready.as_mut().map(|ready| &mut ready.subject);
        let (on, when, target) = (self.on.as_mut(), self.when.as_mut(), self.target.as_mut());
        let (login, timeout) = (self.login.as_mut(), self.timeout_seconds.as_mut());
        let optional = [on, repeat, when, target, ready, login, timeout];
        [&mut self.with].into_iter().chain(&mut self.after).chain(optional.into_iter().flatten())
    }
}

/// How many members of a group may be changing at once.
#[derive(Clone, Copy, Debug)]
pub struct Batch {
    pub size: usize,
    /// New members take turns too. Those of a cluster cannot, since each waits for the others.
    pub from_the_start: bool,
}

/// How many members of a group may fail without holding up the rest, or what comes after it.
#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    Members(usize),
    Percent(usize),
}

impl Tolerance {
    pub fn of(self, members: usize) -> usize {
        match self {
            Self::Members(count) => count,
            Self::Percent(percent) => members * percent / 100,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Kind {
    Type(Spanned<String>),
    Module(Arc<Blueprint>),
    /// The reader could not tell and has said why. It stays so that references to it resolve.
    Broken,
}

#[derive(Clone, Debug)]
pub enum Repeat {
    Count(Expr),
    ForEach(Expr),
}

#[derive(Clone, Debug)]
pub struct Ready {
    pub probe: ProbeKind,
    /// The port, URL or command.
    pub subject: Expr,
    pub timeout: Option<Duration>,
    /// If what a failing check sees matches this, waiting longer is pointless.
    pub hopeless: Option<Regex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeKind {
    Tcp,
    Http,
    Command,
}

/// A value given for an input, with its place if it came from a file.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Given {
    pub value: Json,
    pub span: Option<Span>,
}

/// Turns files into a blueprint.
pub trait Reader: Send + Sync {
    /// Gives as much of the blueprint as could be read, with every mistake found on the way.
    fn read(
        &self,
        entry: &str,
        files: &dyn Files,
        inventory: Option<&Inventory>,
    ) -> (Blueprint, Vec<Diagnostic>);
}
