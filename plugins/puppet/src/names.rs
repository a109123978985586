//! Puppet's rules for names.

use mortise_sdk::{Failure, Finding, Result, pointer};

/// The longest common name that X.509 allows.
const LONGEST_CERTNAME: usize = 64;

pub fn certname(name: &str) -> Option<Finding> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
    let (fault, help) = if !name.starts_with(|c: char| c.is_ascii_alphanumeric())
        || !name.chars().all(allowed)
    {
        ("cannot be a certname", "use a-z, 0-9, `.`, `-` and `_`, and start with a letter or digit")
    } else if name.chars().any(|c| c.is_ascii_uppercase()) {
        (
            "has capitals, which Puppet refuses in a certname",
            "write it in lower case, or use `lower()`",
        )
    } else if name.len() > LONGEST_CERTNAME {
        ("is too long for a certificate", "use at most 64 characters")
    } else if name == "ca" {
        ("is the certname of Puppet's own authority", "choose another")
    } else {
        return None;
    };
    Some(Finding::error("bad-certname", format!("`{name}` {fault}")).help(help).at("/certname"))
}

pub fn environment(name: &str) -> Option<Finding> {
    (name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')).then(|| {
        Finding::error("bad-environment", format!("`{name}` cannot name a Puppet environment"))
            .help("use letters, digits and `_`")
            .at("/environment")
    })
}

/// Facter would put a name in lower case without a word.
pub fn facts<'a>(names: impl Iterator<Item = &'a String>) -> impl Iterator<Item = Finding> {
    names.filter(|name| !is_word(name)).map(|name| word("fact", name, pointer("/facts", name)))
}

/// Whether it can name a module, a parameter or a fact, or be one part of a class's name.
pub fn is_word(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

/// The finding for a name that [`is_word`] refuses.
pub fn word(kind: &str, name: &str, property: String) -> Finding {
    Finding::error("bad-name", format!("`{name}` cannot name a Puppet {kind}"))
        .help("use a-z, 0-9 and `_`, and start with a letter")
        .at(property)
        .whatever_the_value()
}

/// Fails a step on a name that was unknown when `validate` looked. Names end up in paths.
pub fn require(findings: Vec<Finding>) -> Result<()> {
    let Some(finding) = findings.into_iter().next() else { return Ok(()) };
    let mut failure = Failure::invalid(finding.message);
    (failure.hint, failure.property) = (finding.help, finding.property);
    Err(failure)
}
