//! The one model that every file format is read into.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use crate::expr::Expr;
use crate::files::Files;
use crate::{Diagnostic, Json, Span, Spanned, Value};

/// Names that expressions give a meaning of their own, so that no resource may have them.
pub const RESERVED_NAMES: [&str; 4] = ["inputs", "index", "each", "deployment"];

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
    /// Its type and constraints, as JSON Schema.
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
    /// How many more times to try a step whose failure would otherwise be final.
    pub retry: u32,
    pub protect: bool,
    pub retain: bool,
    /// Earlier names or addresses, relative to the same blueprint.
    pub was: Vec<Spanned<String>>,
    /// How many members may be changing at once.
    pub rolling: Option<usize>,
    pub phase: Option<String>,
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
    fn read(&self, entry: &str, files: &dyn Files) -> (Blueprint, Vec<Diagnostic>);
}
