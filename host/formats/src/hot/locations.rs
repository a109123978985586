//! Finds the files that a template names.

use mortise_model::files::{Files, join};
use mortise_model::{Diagnostic, Span};

use crate::foreign::unsupported;

/// Where, among a blueprint's files, the one that a template names by this URL or path is kept.
///
/// Heat's clients rewrite each path in a template as a URL, and send the content along.
pub fn path_of_location(location: &str) -> String {
    match location.split_once("://") {
        Some((scheme, rest)) => format!(".urls/{scheme}/{}", rest.trim_start_matches('/')),
        None => location.to_owned(),
    }
}

/// The path from the top of the file at `location`. Nothing is ever downloaded.
pub(super) fn locate(
    location: &str,
    folder: &str,
    at: &Span,
    files: &dyn Files,
) -> Result<String, Box<Diagnostic>> {
    if location.contains("://") {
        let help = "save the file beside the template, and give its relative path";
        let path = Some(path_of_location(location)).filter(|path| files.read(path).is_ok());
        return path.ok_or_else(|| unsupported("reading a file at a URL", at, help).into());
    }
    join(folder, location).map_err(|failure| crate::reading::unreadable(failure).at(at).into())
}

/// Whether a resource's `type` names a nested template.
pub(super) fn is_template(name: &str) -> bool {
    name.contains("://")
        || [".yaml", ".yml", ".template", ".json"].iter().any(|it| name.ends_with(it))
}
