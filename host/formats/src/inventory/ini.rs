//! Inventories in INI: sections of hosts, of `:children` and of `:vars`.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use mortise_model::diagnostic::nearest;
use mortise_model::{Diagnostic, Span};
use regex::Regex;

use super::graph::{Graph, GroupId};
use super::variables::Variables;
use super::words::{self, Unfinished};
use super::{PASTED, UNGROUPED, literal, regex, shown, unseen};
use crate::document::past_limit;
use crate::fields::Report;

/// Python ends a line at these too.
const LINE_ENDS: [char; 8] =
    ['\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];

pub(super) fn read(file: &Arc<str>, text: &str, graph: &mut Graph, report: &mut Report) {
    let group = graph.add_group(UNGROUPED);
    let mut reader =
        Reader { graph, report, group, section: Some(Section::Hosts), awaited: IndexMap::new() };
    for (line, whole) in (1..).zip(text.lines()) {
        let mut column = 1;
        for part in whole.split(LINE_ENDS) {
            let text = part.trim();
            if !text.is_empty() && !text.starts_with(['#', ';']) {
                let indent = part.chars().take_while(|it| it.is_whitespace()).count() as u32;
                let length = text.chars().count() as u32;
                reader.line(
                    text,
                    &Span { file: file.clone(), line, column: column + indent, length },
                );
            }
            column += part.chars().count() as u32 + 1;
        }
    }
    reader.report_undefined();
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Children,
    Vars,
}

const SECTIONS: [(&str, Section); 3] =
    [("hosts", Section::Hosts), ("children", Section::Children), ("vars", Section::Vars)];

struct Reader<'a, 'l> {
    graph: &'a mut Graph<'l>,
    report: &'a mut Report,
    group: GroupId,
    /// None under a header whose kind cannot be guessed.
    section: Option<Section>,
    /// The groups that have been named, and that this file has yet to define.
    awaited: IndexMap<String, Vec<Mention>>,
}

enum Mention {
    Child { parent: GroupId, at: Span },
    Vars(Span),
}

impl Reader<'_, '_> {
    fn line(&mut self, text: &str, at: &Span) {
        static HEADER: LazyLock<Regex> =
            LazyLock::new(|| regex(r"^\[([^:\]\s]+)(?::([^:\]\s]+))?\]\s*(?:#.*)?$"));
        if let Some(parts) = text.starts_with('[').then(|| HEADER.captures(text)).flatten() {
            let kind = parts.get(2).map_or("hosts", |kind| kind.as_str());
            if !SECTIONS.iter().any(|(known, _)| *known == kind) {
                let message = format!("a section has no kind {}", shown(kind));
                let error = Diagnostic::error("syntax", message).at(at);
                self.report.0.push(error.suggest(kind, ["children", "vars"]));
            }
            return self.open(&parts[1], kind, at);
        }
        if let Some((name, kind)) = mistaken_header(text) {
            let help = "write `[name]`, `[name:children]` or `[name:vars]`, with no spaces, and \
                        after it only a `#` comment";
            self.report.error("syntax", "this is not a section's header", at, help);
            return self.open(name, kind, at);
        }
        match self.section {
            _ if text.starts_with("```") => {
                self.report.error("syntax", "this line is a Markdown code fence", at, "remove it");
            }
            Some(Section::Hosts) => self.host(text, at),
            Some(Section::Children) => self.child(text, at),
            Some(Section::Vars) => self.variable(text, at),
            None => {}
        }
    }

    /// A misspelt kind is taken for the one that was meant, so that its lines are checked too.
    fn open(&mut self, name: &str, kind: &str, at: &Span) {
        if let Some(character) = unseen(name) {
            let message = format!("this group's name has the character {character}");
            self.report.error("bad-name", message, at, PASTED);
        }
        let meant = nearest(kind, SECTIONS.map(|(word, _)| word));
        self.section = SECTIONS.iter().find(|(word, _)| Some(*word) == meant).map(|(_, it)| *it);
        let is_new = self.graph.group(name).is_none();
        self.group = self.graph.add_group(name);
        if self.section != Some(Section::Vars) {
            for mention in self.awaited.swap_remove(name).unwrap_or_default() {
                if let Mention::Child { parent, at } = mention {
                    self.graph.add_child(parent, self.group, &at, self.report);
                }
            }
        } else if is_new {
            self.awaited.entry(name.to_owned()).or_default().push(Mention::Vars(at.clone()));
        }
    }

    fn host(&mut self, text: &str, at: &Span) {
        let part = |place: Range<usize>| Span {
            column: at.column + place.start as u32,
            length: place.len() as u32,
            ..at.clone()
        };
        let (words, unfinished) = words::split(text);
        match unfinished {
            Some(Unfinished::Quote(start)) => {
                let help = "close it on this line, or put a backslash before it";
                self.report.error(
                    "syntax",
                    "this quote is not closed",
                    &part(start..start + 1),
                    help,
                );
            }
            Some(Unfinished::Escape(start)) => {
                let (message, help) = ("this line ends in a backslash", "keep a host on one line");
                self.report.error("syntax", message, &part(start..start + 1), help);
            }
            None => {}
        }
        let Some((pattern, assignments)) = words.split_first() else { return };
        let place = part(pattern.place.clone());
        if pattern.text.ends_with(':') || pattern.text == "---" {
            let help = "put a port after a `:`, or remove it; YAML belongs in a `.yaml` file";
            return self.report.error("syntax", "this is not a host's name", &place, help);
        }
        let mut variables = Variables::default();
        let mut follows_mistake = false;
        for word in assignments {
            let at = part(word.place.clone());
            let pair = word.text.split_once('=').filter(|(name, _)| !name.is_empty());
            match pair {
                Some((name, value)) => self.assign(&mut variables, name, value, &at),
                None if follows_mistake => {}
                None => {
                    let help = "leave no spaces around `=`, quote a value that has spaces, and \
                                start a comment with `#`";
                    self.report.error("syntax", "expected `name=value` after a host", &at, help);
                }
            }
            follows_mistake = pair.is_none();
        }
        self.graph.add_pattern(self.group, &pattern.text, variables, &place, self.report);
    }

    fn child(&mut self, text: &str, at: &Span) {
        static NAME: LazyLock<Regex> = LazyLock::new(|| regex(r"^([^:\]\s]+)\s*(?:#.*)?$"));
        let Some((_, [name])) = NAME.captures(text).map(|parts| parts.extract()) else {
            let help = "write one group on each line; hosts go under `[name]`";
            return self.report.error("syntax", "expected the name of a group", at, help);
        };
        let at = Span { length: name.chars().count() as u32, ..at.clone() };
        match self.graph.group(name) {
            Some(child) => self.graph.add_child(self.group, child, &at, self.report),
            None => {
                let mention = Mention::Child { parent: self.group, at };
                self.awaited.entry(name.to_owned()).or_default().push(mention);
            }
        }
    }

    /// Unlike a host's line, this has no quoting of its own: the value is the rest of the line.
    fn variable(&mut self, text: &str, at: &Span) {
        let Some((name, value)) = text.split_once('=').filter(|(name, _)| !name.is_empty()) else {
            let help = "keep a value on one line; hosts go under `[name]`";
            return self.report.error(
                "syntax",
                "expected `name=value` in a `:vars` section",
                at,
                help,
            );
        };
        let mut variables = Variables::default();
        self.assign(&mut variables, name.trim(), value.trim(), at);
        self.graph.add_variables(self.group, variables, at, self.report);
    }

    fn assign(&mut self, variables: &mut Variables, name: &str, text: &str, at: &Span) {
        let most = self.graph.limits.nesting;
        match literal::value(text, most) {
            Some(value) => variables.set(name, value, at, self.report),
            None => {
                let what = format!("lists and maps are nested more than {most} deep");
                self.report.0.push(past_limit(what, "flatten them", "nesting").at(at));
            }
        }
    }

    fn report_undefined(self) {
        // Each suggestion costs a pass over all the groups.
        const SUGGESTIONS: usize = 50;
        for (index, (name, mentions)) in self.awaited.iter().enumerate() {
            let defined = self.graph.group_names().filter(|it| !self.awaited.contains_key(*it));
            let help = match (index < SUGGESTIONS).then(|| nearest(name, defined)).flatten() {
                Some(near) => format!("did you mean {}?", shown(near)),
                None => "add a section for that group, even an empty one, or remove this".into(),
            };
            for mention in mentions {
                let (what, at) = match mention {
                    Mention::Child { at, .. } => ("this child is", at),
                    Mention::Vars(at) => ("these variables are for", at),
                };
                let message = format!("{what} the group {}, which is not defined", shown(name));
                self.report.error("unknown-group", message, at, &help);
            }
        }
    }
}

/// The name and the kind, if the line is more like a header than `[a:c].example` or `[host]:22`.
fn mistaken_header(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix('[')?;
    let (inside, after) = rest.split_once(']').unwrap_or((rest, ""));
    let (name, kind) = inside.split_once(':').unwrap_or((inside, "hosts"));
    let (name, kind) = (name.trim(), kind.trim());
    let has_port = after.strip_prefix(':').is_some_and(|it| it.starts_with(char::is_numeric));
    let has_kind = SECTIONS.iter().any(|(word, _)| *word == kind);
    (text.ends_with(']') || has_kind && !has_port).then_some((name, kind))
}
