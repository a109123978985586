//! An instance's user data, which AWS takes in base64 and Mortise as text.

use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Value};

use crate::foreign::properties::Mapper;

/// The commonest of cloud-config's top-level keys.
const KEYS: &str = "apt bootcmd chpasswd coreos groups hostname mounts package_update \
    package_upgrade packages repo_update runcmd ssh_authorized_keys timezone users write_files";

pub(super) fn as_text(user_data: &Expr, is_heat: bool, mapper: &mut Mapper) -> Expr {
    mapper.branches(user_data, &|mapper, it| {
        let text = match it.as_call("base64") {
            Some([text]) => text.clone(),
            // Heat takes plain text, in templates that name AWS's version too.
            _ if is_heat || written_start(it).contains(cannot_be_base64) => it.clone(),
            _ => Expr::formula("fromBase64(it)", &[("it", it)], &it.span).simplified(),
        };
        mapper.report.0.extend(missing_header(&text));
        text
    })
}

fn cannot_be_base64(letter: char) -> bool {
    !(letter.is_ascii_alphanumeric() || letter.is_whitespace() || "+/=".contains(letter))
}

fn missing_header(text: &Expr) -> Option<Diagnostic> {
    let start = written_start(text);
    if ["#!", "#cloud-", "#include", "## template:"]
        .iter()
        .any(|it| start.trim_start().starts_with(it))
    {
        return None;
    }
    let first =
        start.lines().find(|line| !matches!(line.trim().chars().next(), None | Some('#' | '-')))?;
    let (key, _) = first.trim().split_once(':')?;
    KEYS.split_whitespace().any(|known| known == key).then(|| {
        let message = "the user data looks like cloud-config but lacks `#cloud-config`, so it would be ignored";
        Diagnostic::warning("missing-header", message).at(&text.span).help("make `#cloud-config` its first line")
    })
}

/// The text up to its first computed part.
fn written_start(text: &Expr) -> String {
    let parts = match &text.kind {
        ExprKind::Template(parts) => parts,
        _ => std::slice::from_ref(text),
    };
    let written = |part: &Expr| match part.constant()? {
        Value::String(text) => Some(text),
        _ => None,
    };
    parts.iter().map_while(written).collect()
}
