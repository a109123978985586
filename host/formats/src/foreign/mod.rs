//! What the readers of other tools' templates share.

pub(crate) mod parameters;
pub(crate) mod properties;
pub(crate) mod resources;
pub(crate) mod scalars;

use mortise_model::{Diagnostic, Span};

/// For what a format has and Mortise lacks. `what` starts the sentence "... is not supported".
pub(crate) fn unsupported(what: &str, at: &Span, help: impl Into<String>) -> Diagnostic {
    Diagnostic::error("unsupported", format!("{what} is not supported")).at(at).help(help)
}
