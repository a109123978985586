//! The resources that a template's declarations become.

use mortise_model::blueprint::{Kind, RESERVED_NAMES, Resource};
use mortise_model::expr::Expr;
use mortise_model::{Span, Spanned};

use super::unsupported;
use crate::reading::Reading;

/// The root under which expressions find a resource, whose name may be one that they reserve.
pub(crate) fn reference(name: &str, path: &[&str], span: &Span) -> Expr {
    match RESERVED_NAMES.contains(&name) {
        true => Expr::reference(&Resource::escaped(name), path, span),
        false => Expr::reference(name, path, span),
    }
}

/// One of type `ours`, which the file declared as `written`.
pub(crate) fn declared(ours: &str, written: &Spanned<String>, with: Expr, at: &Span) -> Resource {
    let kind = Kind::Type(Spanned { value: ours.to_owned(), span: written.span.clone() });
    Resource { source_type: Some(written.value.clone()), ..Resource::new(kind, with, at.clone()) }
}

/// The config of a `value` that stands for a resource folded into another. It keeps the name
/// listed, and whatever waits for it waits for what `value` reads.
pub(crate) fn folded(value: Expr) -> Expr {
    let span = value.span.clone();
    Expr::map([("value", value)], &span)
}

/// A nested template as a module. Only a file of the same folder can be one.
pub(crate) fn nested(location: &str, at: &Span, folder: &str, reading: &mut Reading) -> Kind {
    let sent_along = crate::path_of_location(location);
    if location.contains("://") && reading.files.read(&sent_along).is_ok() {
        return reading.module("", &sent_along, at).map_or(Kind::Broken, Kind::Module);
    }
    let path = location.strip_prefix("file://").unwrap_or(location);
    if path.contains("://") {
        let help = "save the template beside this one, and give its relative path";
        reading.report.0.push(unsupported("a nested template at a URL", at, help));
        return Kind::Broken;
    }
    reading.module(folder, path, at).map_or(Kind::Broken, Kind::Module)
}
