//! Writes YAML in the style that a person would choose for each value.

use std::fmt::Write as _;

use mortise_model::Json;

use crate::document::yaml11;

const WIDTH: usize = 100;
/// A list or a map is on one line only if it is this short.
const FLOW_WIDTH: usize = 60;

#[derive(Clone)]
pub(super) enum Yaml {
    /// Null, a boolean or a number.
    Word(String),
    Text(String),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
    /// A map that is never on one line.
    Block(Vec<(String, Yaml)>),
    /// A block with an empty line between its entries.
    Section(Vec<(String, Yaml)>),
    /// Short text, with a comment after it.
    Noted(String, String),
}

impl Yaml {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn word(word: impl ToString) -> Self {
        Self::Word(word.to_string())
    }

    /// `spell` gives each string and key as it must be written.
    pub fn data(json: &Json, spell: fn(&str) -> String) -> Self {
        match json {
            Json::String(text) => Self::Text(spell(text)),
            Json::Array(items) => {
                Self::List(items.iter().map(|it| Self::data(it, spell)).collect())
            }
            Json::Object(entries) => Self::Map(
                entries.iter().map(|(key, it)| (spell(key), Self::data(it, spell))).collect(),
            ),
            word => Self::word(word),
        }
    }

    pub fn document(sections: Vec<(String, Self)>) -> String {
        let mut page = String::new();
        entries(&sections, 0, true, &mut page);
        page
    }

    /// None if it needs lines of its own.
    fn flow(&self) -> Option<String> {
        let inner = |part: &Self| match part {
            Self::Text(text) if text.contains("${{") || text.contains('\n') => None,
            Self::Text(text) => Some(inline(text, true)),
            Self::Word(word) => Some(word.clone()),
            _ => None,
        };
        let line = match self {
            Self::Map(entries) | Self::Block(entries) | Self::Section(entries)
                if entries.is_empty() =>
            {
                "{}".to_owned()
            }
            Self::List(items) => {
                format!("[{}]", items.iter().map(inner).collect::<Option<Vec<_>>>()?.join(", "))
            }
            Self::Map(entries) => {
                let entry = |(name, it): &(String, Self)| {
                    Some(format!("{}: {}", key(name, true), inner(it)?))
                };
                format!(
                    "{{ {} }}",
                    entries.iter().map(entry).collect::<Option<Vec<_>>>()?.join(", ")
                )
            }
            _ => return None,
        };
        (line.len() <= FLOW_WIDTH).then_some(line)
    }

    /// Goes on from a `key:` or a `-` that is in the column `indent`.
    fn write(&self, indent: usize, is_item: bool, page: &mut String) {
        if let Some(line) = self.flow() {
            return page.extend([" ", &line, "\n"]);
        }
        let (inner, mut lines) = (indent + 2, String::new());
        match self {
            Self::Word(word) => return page.extend([" ", word, "\n"]),
            Self::Noted(text, note) => {
                return page.extend([" ", &inline(text, false), "  # ", &comment(note), "\n"]);
            }
            Self::Text(text) => return scalar(text, inner, page),
            Self::Map(all) | Self::Block(all) => entries(all, inner, false, &mut lines),
            Self::Section(all) => entries(all, inner, true, &mut lines),
            Self::List(items) => {
                for item in items {
                    _ = write!(lines, "{:inner$}-", "");
                    item.write(inner, true, &mut lines);
                }
            }
        }
        page.extend(if is_item { [" ", &lines[inner..]] } else { ["\n", &lines] });
    }
}

/// Text that is safe after a `#`.
pub(super) fn comment(text: &str) -> String {
    text.replace(|it| !is_printable(it), " ")
}

fn entries(entries: &[(String, Yaml)], indent: usize, is_spaced: bool, page: &mut String) {
    /// YAML finds no `:` further than this from the start of its key.
    const LONGEST_KEY: usize = 1000;
    for (at, (name, value)) in entries.iter().enumerate() {
        // After text that ends in an empty line, one more would be a part of it.
        if is_spaced && at > 0 && !page.ends_with("\n\n") {
            page.push('\n');
        }
        _ = match key(name, false) {
            long if long.len() > LONGEST_KEY => {
                write!(page, "{:indent$}? {long}\n{:indent$}:", "", "")
            }
            key => write!(page, "{:indent$}{key}:", ""),
        };
        value.write(indent, false, page);
    }
}

fn key(name: &str, in_flow: bool) -> String {
    // The format's own key, which the manual writes bare.
    if name == "on" { name.to_owned() } else { inline(name, in_flow) }
}

fn scalar(text: &str, indent: usize, page: &mut String) {
    let column = page.len() - page.rfind('\n').map_or(0, |at| at + 1);
    let body = text.trim_end_matches('\n');
    let is_clean = text.chars().all(|it| is_printable(it) || "\n\t".contains(it));
    let (header, lines) = if text.contains('\n') && is_clean && !body.trim().is_empty() {
        let depth = if body.trim_start_matches('\n').starts_with([' ', '\t']) { "2" } else { "" };
        let end = ["-", "", "+"][(text.len() - body.len()).min(2)];
        (format!("|{depth}{end}"), text.strip_suffix('\n').unwrap_or(text).split('\n').collect())
    } else if column + text.len() > WIDTH && is_clean && text.contains(' ') && is_foldable(text) {
        (">-".to_owned(), wrapped(text, WIDTH.saturating_sub(indent).max(FLOW_WIDTH)))
    } else {
        (inline(text, false), Vec::new())
    };
    page.extend([" ", &header, "\n"]);
    for line in lines {
        _ = writeln!(page, "{:1$}{line}", "", if line.is_empty() { 0 } else { indent });
    }
}

/// Whether a line end could stand for each of its spaces.
fn is_foldable(text: &str) -> bool {
    !text.contains(['\n', '\t']) && !text.split(' ').any(str::is_empty)
}

fn wrapped(mut text: &str, width: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    while text.len() > width {
        let within = text[..text.floor_char_boundary(width)].rfind(' ');
        let Some(space) = within.or_else(|| text.find(' ')) else { break };
        lines.push(&text[..space]);
        text = &text[space + 1..];
    }
    lines.push(text);
    lines
}

fn is_printable(character: char) -> bool {
    !character.is_control()
        && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Bare only if it is that same text in YAML 1.1 and 1.2, since other tools will read it too.
fn inline(text: &str, in_flow: bool) -> String {
    let is_typed = yaml11::plain(text).is_some()
        || text.parse::<f64>().is_ok()
        || text.starts_with("0o")
        || text
            .split('-')
            .map(|part| part.parse::<u16>().ok())
            .collect::<Option<Vec<_>>>()
            .is_some_and(|date| date.len() == 3)
        || ["<<", "="].contains(&text);
    let has_syntax = text.starts_with(|first: char| "-?:,[]{}#&*!|>'\"%@`. ".contains(first))
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
        || (in_flow && text.contains([',', '[', ']', '{', '}', ':', '?']));
    if !is_typed && !has_syntax && text.chars().all(is_printable) {
        return text.to_owned();
    }
    if text.contains(['"', '\\']) && text.chars().all(|it| is_printable(it) && it != '\'') {
        return format!("'{text}'");
    }
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            _ if is_printable(character) => quoted.push(character),
            _ => _ = write!(quoted, "\\u{:04X}", character as u32),
        }
    }
    quoted + "\""
}
