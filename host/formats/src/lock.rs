//! `mortise.lock`, which records the exact plugins that a blueprint uses.

use std::collections::BTreeMap;

use mortise_model::{Diagnostic, Digest, Json, Limits, Spanned};
use semver::Version;

use crate::document::{self, Entry};
use crate::fields::{Report, Shape};

const TOP: Shape = Shape::new("a lock file", &["version", "plugins"]);
const PLUGIN: Shape = Shape::new("a locked plugin", &["version", "digest", "source"]);
const REWRITE: &str = "restore the file from version control, or remove it and lock again";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    pub plugins: BTreeMap<String, LockedPlugin>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LockedPlugin {
    pub version: Version,
    pub digest: Digest,
    /// Where it was installed from.
    pub source: Option<String>,
}

impl Lock {
    pub const FILE_NAME: &str = "mortise.lock";

    pub fn parse(content: &[u8], limits: &Limits) -> Result<Self, Vec<Diagnostic>> {
        let mut report = Report::default();
        let pins = pins(Self::FILE_NAME, content, limits, &mut report);
        let plugins = pins.into_iter().map(|(name, pin)| (name, pin.value)).collect();
        if report.0.is_empty() { Ok(Self { plugins }) } else { Err(report.finish()) }
    }

    /// The same bytes for the same plugins, on every platform.
    pub fn to_yaml(&self) -> String {
        let quote = |text: &str| Json::from(text).to_string();
        let mut yaml = "version: 1\nplugins:\n".to_owned();
        for (name, LockedPlugin { version, digest, source }) in &self.plugins {
            yaml += &format!("  {}:\n    version: {version}\n    digest: {digest}\n", quote(name));
            if let Some(source) = source {
                yaml += &format!("    source: {}\n", quote(source));
            }
        }
        yaml
    }
}

/// Locked plugins by name, each with the place of its digest.
pub(crate) type Pins = BTreeMap<String, Spanned<LockedPlugin>>;

pub(crate) fn pins(path: &str, content: &[u8], limits: &Limits, report: &mut Report) -> Pins {
    let Some(root) = document::parse(path, content, limits, &mut report.0) else {
        return Pins::new();
    };
    let version = root.get("version");
    if version.and_then(|version| version.text()) != Some("1") {
        let help = format!("if a newer Mortise wrote it, upgrade; otherwise {REWRITE}");
        let at = &version.unwrap_or(&root).span;
        report.error("bad-lock", "this release reads only lock files with `version: 1`", at, help);
        return Pins::new();
    }
    report.refuse_tags(&root);
    let plugins = report.fields(path, &root, &TOP).get("plugins");
    let plugins = plugins.map_or(&[][..], |plugins| report.entries("plugins", plugins));
    plugins.iter().filter_map(|it| Some((it.key.to_string(), pin(it, report)?))).collect()
}

fn pin(entry: &Entry, report: &mut Report) -> Option<Spanned<LockedPlugin>> {
    let fields = report.fields(&entry.key, &entry.value, &PLUGIN);
    let place = |key| fields.get(key).map_or(&entry.key_span, |node| &node.span);
    let text = |key| fields.get(key).and_then(|node| node.text());
    let mut lacks = |key, wanted| {
        let message = format!("`{}` needs a `{key}` {wanted}", entry.key);
        report.error("bad-lock", message, place(key), REWRITE);
    };
    let version = text("version").and_then(|version| version.parse().ok());
    if version.is_none() {
        lacks("version", "such as `1.2.0`");
    }
    let digest = text("digest").filter(|digest| is_digest(digest)).map(Digest::new);
    if digest.is_none() {
        lacks("digest", "of `sha256:` and 64 lower-case hex digits");
    }
    let source = fields.get("source").filter(|source| !source.is_null());
    let source = source.and_then(|source| report.prose("source", source)).map(str::to_owned);
    let value = LockedPlugin { version: version?, digest: digest?, source };
    Some(Spanned { value, span: place("digest").clone() })
}

fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:").is_some_and(|hex| {
        hex.len() == 64 && hex.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
    })
}
