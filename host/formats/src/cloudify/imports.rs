//! Gathers the sections of a blueprint and of all that it imports. Nothing is downloaded.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::LazyLock;

use indexmap::IndexMap;
use mortise_model::files::join;
use mortise_model::{Diagnostic, Limits, Span};
use regex::Regex;

use super::not_applied;
use crate::document::{self, Content, Entry, Node};
use crate::fields::{Report, Shape};
use crate::foreign::unsupported;
use crate::reading::Reading;

const VERSION: &str = "tosca_definitions_version";
const VERSIONS: [&str; 4] =
    ["cloudify_dsl_1_0", "cloudify_dsl_1_1", "cloudify_dsl_1_2", "cloudify_dsl_1_3"];

/// The first five are not sections of named definitions.
const TOP: Shape = Shape::new(
    "a blueprint",
    &[
        VERSION,
        "description",
        "imports",
        "dsl_definitions",
        "upload_resources",
        "inputs",
        "plugins",
        "data_types",
        "node_types",
        "relationships",
        "node_templates",
        "outputs",
        "capabilities",
        "workflows",
        "groups",
        "policies",
        "policy_types",
        "policy_triggers",
    ],
);

static STANDARD_TYPES: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"^(\w+://.*/cloudify/.*|cloudify/types)/types\.yaml$"));
static PLUGIN: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r"^(?:plugin:|\w+://.*/)(?:cloudify-)?([\w-]+?)-plugin(?:\?.*|/.*plugin\.yaml)?$")
});

#[derive(Default)]
pub(super) struct Definitions {
    sections: HashMap<&'static str, IndexMap<String, Entry>>,
    /// Those that are imported by name or URL.
    plugins: HashSet<String>,
}

impl Definitions {
    pub fn section(&self, name: &str) -> impl Iterator<Item = &Entry> {
        self.sections.get(name).into_iter().flat_map(IndexMap::values)
    }

    pub fn get(&self, section: &str, name: &str) -> Option<&Node> {
        self.sections.get(section)?.get(name).map(|entry| &entry.value)
    }

    pub fn has_plugin(&self, name: &str) -> bool {
        self.plugins.contains(name) || self.get("plugins", name).is_some()
    }

    fn add(&mut self, root: &Node, report: &mut Report) {
        report.refuse_tags(root);
        let top = report.fields("a blueprint", root, &TOP);
        if let Some(entry) = top.entry("upload_resources") {
            not_applied("`upload_resources`", &entry.key_span, "there is no manager", report);
        }
        for (name, node) in TOP.keys[5..].iter().filter_map(|it| Some((*it, top.get(it)?))) {
            let section = self.sections.entry(name).or_default();
            for entry in report.entries(name, node) {
                let first = section.entry(entry.key.to_string()).or_insert_with(|| entry.clone());
                if first.key_span != entry.key_span {
                    let message = format!("`{}` is in `{name}` twice", entry.key);
                    let Span { file, line, .. } = &first.key_span;
                    let help = format!("rename or remove one; the other is at {file}:{line}");
                    report.error("duplicate-key", message, &entry.key_span, help);
                }
            }
        }
    }

    /// What the blueprint's own files define comes first, since they may hold a fuller copy.
    fn add_standard(&mut self, text: &str, import: &Span) {
        let root =
            document::parse("standard", text.as_bytes(), &Limits::default(), &mut Vec::new());
        let root = placed(&root.expect("the standard types are valid YAML"), import);
        for name in TOP.keys {
            for entry in root.get(name).and_then(Node::entries).unwrap_or_default() {
                let section = self.sections.entry(name).or_default();
                section.entry(entry.key.to_string()).or_insert_with(|| entry.clone());
            }
        }
    }
}

pub(super) fn gather(root: &Node, folder: &str, reading: &mut Reading) -> Definitions {
    let version = check_version(root, &mut reading.report);
    let mut definitions = Definitions::default();
    let (mut open, mut standard) = (VecDeque::from([root.clone()]), IndexMap::new());
    let mut seen = HashSet::from([root.span.file.to_string()]);
    while let Some(file) = open.pop_front() {
        let report = &mut reading.report;
        definitions.add(&file, report);
        if let (Some(ours), Some(theirs)) = (version, file.get(VERSION))
            && theirs.text() != Some(ours)
        {
            let message = "this version differs from that of the blueprint that imports the file";
            report.error("unsupported-version", message, &theirs.span, format!("write `{ours}`"));
        }
        for (location, at) in imports(&file, report) {
            let report = &mut reading.report;
            if STANDARD_TYPES.is_match(location) {
                standard.entry(include_str!("standard/types.yaml")).or_insert(at.clone());
            } else if let Some(found) = PLUGIN.captures(location) {
                standard.extend(plugin(&found[1], at, report).map(|text| (text, at.clone())));
                definitions.plugins.insert(found[1].to_owned());
            } else if location.contains(':') {
                let help = "save the file beside the blueprint, and import it by its path";
                report.0.push(unsupported("an import that would need a download", at, help));
            } else {
                open.extend(local(location, at, folder, &mut seen, reading));
            }
        }
    }
    standard.iter().for_each(|(text, at)| definitions.add_standard(text, at));
    definitions
}

fn check_version<'a>(root: &'a Node, report: &mut Report) -> Option<&'a str> {
    let help = "write one from `cloudify_dsl_1_0` to `cloudify_dsl_1_3`";
    let Some(node) = root.get(VERSION) else {
        report.error("missing-key", format!("the blueprint has no `{VERSION}`"), &root.span, help);
        return None;
    };
    let version = node.text().filter(|it| VERSIONS.contains(it));
    if version.is_none() {
        report.0.push(unsupported(&format!("this `{VERSION}`"), &node.span, help));
    }
    version
}

fn imports<'a>(file: &'a Node, report: &mut Report) -> Vec<(&'a str, &'a Span)> {
    let Some(list) = file.get("imports").filter(|it| !it.is_null()) else { return Vec::new() };
    let help = "write each on a line that starts with `- `";
    let items = list.items().or_else(|| report.mismatch("imports", list, "a list", help));
    let location = |it: &'a Node| Some((report.prose("imports", it)?.trim(), &it.span));
    items.unwrap_or_default().iter().filter_map(location).collect()
}

fn plugin(name: &str, at: &Span, report: &mut Report) -> Option<&'static str> {
    match name {
        "aws" => return Some(include_str!("standard/aws.yaml")),
        "openstack" => return Some(include_str!("standard/openstack.yaml")),
        "script" | "diamond" => {}
        _ => {
            let help = "its node types are looked up among those that Mortise's plugins declare";
            not_applied(&format!("the Cloudify plugin `{name}`"), at, help, report);
        }
    }
    None
}

/// It is sought beside the file that imports it, and then beside the blueprint. None if it has
/// been read already, or cannot be.
fn local(
    location: &str,
    at: &Span,
    folder: &str,
    seen: &mut HashSet<String>,
    reading: &mut Reading,
) -> Option<Node> {
    let beside = at.file.rsplit_once('/').map_or("", |(folder, _)| folder);
    let open = |folder| join(folder, location).and_then(|it| Ok((reading.files.read(&it)?, it)));
    match open(beside).or_else(|failure| open(folder).map_err(|_| failure)) {
        Ok((content, path)) if seen.insert(path.clone()) => {
            document::parse(&path, &content, reading.limits, &mut reading.report.0)
        }
        Ok(_) => None,
        Err(failure) => {
            let error = Diagnostic::error("missing-file", failure.message).at(at);
            reading.report.0.push(Diagnostic { help: failure.hint, ..error });
            None
        }
    }
}

/// With every part at `span`, so that what is said of it points at a line of the user's.
fn placed(node: &Node, span: &Span) -> Node {
    let entry = |it: &Entry| Entry {
        key: it.key.clone(),
        key_span: span.clone(),
        value: placed(&it.value, span),
    };
    let content = match &node.content {
        Content::Scalar(scalar) => Content::Scalar(scalar.clone()),
        Content::List(items) => Content::List(items.iter().map(|it| placed(it, span)).collect()),
        Content::Map(entries) => Content::Map(entries.iter().map(entry).collect()),
    };
    Node { span: span.clone(), tag: None, content }
}
