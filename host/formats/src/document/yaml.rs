//! Builds the tree from a YAML parser's events, without recursion.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use mortise_model::{Diagnostic, Limits, Span};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span as Extent, Tag};

use super::margins::Margins;
use super::placement::{self, Quoting, Source};
use super::{Content, Entry, Node, Parsed, SYNTAX, Scalar, Style, past_limit, tree, yaml_errors};

/// Text of this many bytes counts as one more node when an alias repeats it.
const BYTES_PER_NODE: usize = 64;

/// The parser keeps every token of a `[...]` or `{...}` that might yet turn out to be a key, at
/// hundreds of bytes each. So it may read only so many separators without giving an event.
const MOST_HELD: usize = 250_000;

/// Other tools' files are read again with the margins that they lack, for as long as that helps
/// and costs no more than the largest file would.
pub(super) fn parse(file: &Arc<str>, text: &str, limits: &Limits) -> Parsed {
    let (mut margins, mut stuck) = (Margins::default(), None);
    let error = match attempt(file, text, text, &margins, limits, &mut stuck) {
        Err(error) => error,
        parsed => return parsed,
    };
    let mut spent = 0;
    while let Some(Stuck { rest, start, fault }) = stuck.take()
        && margins.widen(rest, &start, fault).is_some()
    {
        spent += text.len() as u64 + margins.total();
        if spent > limits.file_bytes {
            break;
        }
        match attempt(file, text, &margins.apply(text), &margins, limits, &mut stuck) {
            Ok((root, _)) if root.get("mortise").is_some() => break,
            Ok(parsed) => return Ok(parsed),
            Err(_) => {}
        }
    }
    Err(error)
}

/// Where the parser wanted more indentation, and the last place before it that is in no value.
struct Stuck<'a> {
    rest: &'a str,
    start: Span,
    fault: u32,
}

/// `input` is `text` with the `margins`. Places are those in `text`.
fn attempt<'a>(
    file: &Arc<str>,
    text: &'a str,
    input: &str,
    margins: &Margins,
    limits: &Limits,
    stuck: &mut Option<Stuck<'a>>,
) -> Parsed {
    let mut builder = Builder {
        file,
        limits,
        margins,
        source: Source::new(text),
        open: Vec::new(),
        anchors: HashMap::new(),
        aliased: 0,
        root: None,
        mistakes: Vec::new(),
    };
    let start = Span { file: file.clone(), line: 1, column: 1, length: 1 };
    let held = Cell::new(0);
    let metered = input.chars().take_while(|character| {
        held.set(held.get() + usize::from(",:[]{}".contains(*character)));
        held.get() <= MOST_HELD
    });
    let mut passed = Marker::new(0, 1, 0);
    for event in Parser::new_from_iter(metered) {
        if held.replace(0) > MOST_HELD {
            let message = format!("one value has more than {MOST_HELD} commas, colons or brackets");
            let help = "write a long list or map with indentation, and move long text to a file";
            let span = builder.open.last().map_or_else(|| start.clone(), |it| it.span.clone());
            return Err(Diagnostic::error("limit-exceeded", message).help(help).at(&span).into());
        }
        let (event, extent) = event.map_err(|error| {
            let at = builder.at(*error.marker());
            if ["invalid indentation", "tab"].iter().any(|it| error.info().contains(it)) {
                let flow = builder.open.iter().find(|open| open.is_flow);
                let start = flow.map_or_else(|| builder.at(passed), |open| open.span.clone());
                let rest = Source::new(text).from(&start);
                *stuck = Some(Stuck { rest, start, fault: at.line });
            }
            yaml_errors::explain(error.info(), &at, text, limits)
        })?;
        passed = extent.end;
        builder.event(event, extent)?;
    }
    let nothing = || Node {
        span: start.clone(),
        tag: None,
        content: Content::Scalar(Scalar { text: "".into(), style: Style::Plain, anchors: None }),
    };
    Ok((builder.root.unwrap_or_else(nothing), builder.mistakes))
}

/// A node, with what it would cost to write out.
#[derive(Clone)]
struct Measured {
    node: Node,
    weight: usize,
    height: usize,
}

/// A list or a map that has not ended yet. A map's children are keys and values in turn.
struct Open {
    span: Span,
    is_map: bool,
    is_flow: bool,
    anchor: usize,
    tag: Option<Arc<str>>,
    children: Vec<Node>,
    weight: usize,
    height: usize,
}

struct Builder<'a> {
    file: &'a Arc<str>,
    limits: &'a Limits,
    margins: &'a Margins,
    source: Source<'a>,
    open: Vec<Open>,
    anchors: HashMap<usize, Measured>,
    aliased: usize,
    root: Option<Node>,
    mistakes: Vec<Diagnostic>,
}

type Step = Result<(), Box<Diagnostic>>;

impl Builder<'_> {
    fn at(&self, marker: Marker) -> Span {
        let line = marker.line() as u32;
        let column = (marker.col() as u32).saturating_sub(self.margins.of(line)) + 1;
        Span { file: self.file.clone(), line, column, length: 1 }
    }

    fn event(&mut self, event: Event, extent: Extent) -> Step {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let node = self.scalar(&text, style, tag.as_deref(), extent)?;
                let weight = 1 + text.len() / BYTES_PER_NODE;
                self.add(Measured { node, weight, height: 0 }, anchor)
            }
            Event::SequenceStart(anchor, tag) => self.start(false, anchor, tag.as_deref(), extent),
            Event::MappingStart(anchor, tag) => self.start(true, anchor, tag.as_deref(), extent),
            Event::SequenceEnd | Event::MappingEnd => self.end(extent),
            Event::Alias(anchor) => self.alias(anchor, extent),
            _ => Ok(()),
        }
    }

    fn scalar(
        &mut self,
        text: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        extent: Extent,
    ) -> Result<Node, Box<Diagnostic>> {
        let mut span = self.at(extent.start);
        let quoting = match style {
            ScalarStyle::Plain => Quoting::None,
            ScalarStyle::SingleQuoted => Quoting::Single,
            ScalarStyle::DoubleQuoted => Quoting::Double,
            ScalarStyle::Literal | ScalarStyle::Folded => Quoting::Block,
        };
        let mut anchors = None;
        if text.is_empty() && quoting == Quoting::None {
            // Nothing was written, so the parser's place is that of whatever comes next.
            let parent =
                self.open.last().filter(|open| open.is_map && open.children.len() % 2 == 1);
            span = parent.and_then(|map| map.children.last()).map_or(span, |key| key.span.clone());
        } else {
            let raw = placement::skip_properties(self.source.from(&span), &mut span);
            span.length = match quoting {
                Quoting::None => {
                    raw.chars().zip(text.chars()).take_while(|(a, b)| a == b).count() as u32
                }
                Quoting::Single | Quoting::Double => placement::quoted_length(raw, quoting),
                Quoting::Block => 1,
            };
            let cut_short = raw.strip_prefix(text).is_some_and(|after| after.starts_with("{{"));
            if quoting == Quoting::None && text.ends_with('$') && cut_short {
                return Err(yaml_errors::unquoted_expression(&span));
            }
            anchors = placement::anchors(raw, text, quoting, &span);
        }
        let style = if quoting == Quoting::None { Style::Plain } else { Style::Text };
        let mut scalar = Scalar { text: text.into(), style, anchors };
        let tag = tag.and_then(|tag| apply_tag(tag, &mut scalar));
        Ok(Node { span, tag, content: Content::Scalar(scalar) })
    }

    fn start(&mut self, is_map: bool, anchor: usize, tag: Option<&Tag>, extent: Extent) -> Step {
        let span = self.at(extent.start);
        tree::check_depth(self.open.len() + 1, self.limits, &span)?;
        let raw = placement::skip_properties(self.source.from(&span), &mut span.clone());
        let is_flow = raw.starts_with(if is_map { '{' } else { '[' });
        let tag = tag.map(spell).filter(|tag| **tag != *if is_map { "!!map" } else { "!!seq" });
        let children = Vec::new();
        self.open.push(Open { span, is_map, is_flow, anchor, tag, children, weight: 1, height: 1 });
        Ok(())
    }

    fn end(&mut self, extent: Extent) -> Step {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let Open { mut span, tag, children, weight, height, .. } = open;
        let close = self.at(extent.start);
        match children.first() {
            _ if open.is_flow && close.line == span.line => {
                span.length = close.column.saturating_sub(span.column) + 1;
            }
            Some(first) if open.is_map && first.span.line == span.line => span = first.span.clone(),
            _ => {}
        }
        let content = match open.is_map {
            true => Content::Map(self.entries(children).into()),
            false => Content::List(children.into()),
        };
        self.add(Measured { node: Node { span, tag, content }, weight, height }, open.anchor)
    }

    fn entries(&mut self, children: Vec<Node>) -> Vec<Entry> {
        let (mut entries, mut merged) = (Vec::with_capacity(children.len() / 2), Vec::new());
        let mut children = children.into_iter();
        while let Some((key, value)) = children.next().zip(children.next()) {
            match key.content {
                Content::Scalar(name) if name.style == Style::Plain && *name.text == *"<<" => {
                    merged.extend_from_slice(value.items().unwrap_or(std::slice::from_ref(&value)));
                }
                Content::Scalar(name) if key.tag.is_none() => {
                    entries.push(Entry { key: name.text, key_span: key.span, value });
                }
                _ => self.mistakes.push(
                    Diagnostic::error(SYNTAX, "a key must be plain text")
                        .at(&key.span)
                        .help("an expression is written `${{ name }}`; put `{{` as text in quotes"),
                ),
            }
        }
        tree::drop_duplicates(&mut entries, &mut self.mistakes);
        if !merged.is_empty() {
            self.merge(&mut entries, &merged);
        }
        entries
    }

    /// A map's own keys win over merged ones, and earlier merges over later.
    fn merge(&mut self, entries: &mut Vec<Entry>, sources: &[Node]) {
        let mut keys: HashSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
        for source in sources {
            match source.entries() {
                Some(more) => {
                    entries.extend(more.iter().filter(|it| keys.insert(it.key.clone())).cloned());
                }
                None => self.mistakes.push(
                    Diagnostic::error(SYNTAX, format!("`<<` cannot merge {}", source.kind()))
                        .at(&source.span)
                        .help("give it a map or a list of maps, as in `<<: *defaults`"),
                ),
            }
        }
    }

    fn alias(&mut self, anchor: usize, extent: Extent) -> Step {
        let span = self.at(extent.start);
        let Some(measured) = self.anchors.get(&anchor).cloned() else {
            let error = Diagnostic::error(SYNTAX, "this alias is inside the value that it names");
            return Err(error.at(&span).help("a value cannot hold itself").into());
        };
        self.aliased = self.aliased.saturating_add(measured.weight);
        if self.aliased > self.limits.alias_nodes {
            let what = format!("aliases add more than {} values", self.limits.alias_nodes);
            return Err(past_limit(what, "repeat less", "alias_nodes").at(&span).into());
        }
        tree::check_depth(self.open.len() + measured.height, self.limits, &span)?;
        self.add(measured, 0)
    }

    fn add(&mut self, measured: Measured, anchor: usize) -> Step {
        if anchor != 0 {
            self.anchors.insert(anchor, measured.clone());
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.weight = parent.weight.saturating_add(measured.weight);
                parent.height = parent.height.max(measured.height + 1);
                parent.children.push(measured.node);
            }
            // An empty document, such as a `---` at the end leaves, says nothing.
            None if measured.node.is_null() => {}
            None if self.root.is_none() => self.root = Some(measured.node),
            None => {
                let error = Diagnostic::error(SYNTAX, "a second YAML document starts here")
                    .at(&measured.node.span)
                    .help("remove the `---` before it, or move it to a file of its own");
                return Err(error.into());
            }
        }
        Ok(())
    }
}

fn spell(tag: &Tag) -> Arc<str> {
    let handle = if tag.is_yaml_core_schema() { "!!" } else { &tag.handle };
    format!("{handle}{}", tag.suffix).into()
}

/// Gives the tag back unless it is one of YAML's own and the scalar fits it.
fn apply_tag(tag: &Tag, scalar: &mut Scalar) -> Option<Arc<str>> {
    let tag = spell(tag);
    let plain = Scalar { style: Style::Plain, ..scalar.clone() }.typed();
    scalar.style = match (&*tag, plain) {
        ("!!str" | "!", _) => Style::Text,
        ("!!int" | "!!float", _) if scalar.number().is_some() => Style::Number,
        ("!!bool", Some(value)) if value.is_boolean() => Style::Plain,
        ("!!null", Some(value)) if value.is_null() => Style::Plain,
        _ => return Some(tag),
    };
    None
}
