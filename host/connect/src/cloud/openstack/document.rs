//! The YAML of `clouds.yaml`. Every scalar stays as it was written, so that the password `0123`
//! is not read as a number, and no error quotes the file.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle};

/// Real files nest five deep.
const DEEPEST: usize = 32;

pub(super) struct Node {
    pub line: usize,
    pub value: Value,
}

pub(super) enum Value {
    Null,
    Text(String),
    List(Vec<Rc<Node>>),
    Map(BTreeMap<String, Rc<Node>>),
}

pub(super) struct Mistake {
    pub line: usize,
    pub what: String,
}

impl Node {
    pub fn get(&self, key: &str) -> Option<&Rc<Self>> {
        self.map()?.get(key)
    }

    pub fn map(&self) -> Option<&BTreeMap<String, Rc<Self>>> {
        if let Value::Map(map) = &self.value { Some(map) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }
}

/// A list or a map whose end is yet to come.
struct Open {
    line: usize,
    anchor: usize,
    items: Vec<Rc<Node>>,
}

pub(super) fn parse(text: &str) -> Result<Rc<Node>, Mistake> {
    let (mut open, mut anchors) = (Vec::<Open>::new(), HashMap::<usize, Rc<Node>>::new());
    let mut root = None;
    for event in Parser::new_from_str(text.trim_start_matches('\u{feff}')) {
        let (event, span) = event.map_err(|error| Mistake {
            line: error.marker().line(),
            what: format!("this is not YAML: {}", error.info()),
        })?;
        let line = span.start.line();
        let mistake = |what: &str| Mistake { line, what: what.to_owned() };
        let (anchor, node) = match event {
            Event::Scalar(_, _, _, Some(tag)) if !tag.is_yaml_core_schema() => {
                return Err(mistake("a value that starts with `!` needs quotes"));
            }
            Event::Scalar(text, style, anchor, _) => {
                let is_null = matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
                let value = match style {
                    ScalarStyle::Plain if is_null => Value::Null,
                    _ => Value::Text(text.into_owned()),
                };
                (anchor, Rc::new(Node { line, value }))
            }
            Event::Alias(anchor) => {
                let node = anchors.get(&anchor).ok_or_else(|| mistake("an alias holds itself"))?;
                (0, node.clone())
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                if open.len() == DEEPEST {
                    return Err(mistake("this is nested too deeply"));
                }
                open.push(Open { line, anchor, items: Vec::new() });
                continue;
            }
            end @ (Event::SequenceEnd | Event::MappingEnd) => {
                let Some(Open { line, anchor, items }) = open.pop() else { continue };
                let value =
                    if end == Event::MappingEnd { map(&items)? } else { Value::List(items) };
                (anchor, Rc::new(Node { line, value }))
            }
            _ => continue,
        };
        anchors.insert(anchor, node.clone());
        match open.last_mut() {
            Some(parent) => parent.items.push(node),
            None if matches!(node.value, Value::Null) => {}
            None if root.is_some() => return Err(mistake("the file holds a second document")),
            None => root = Some(node),
        }
    }
    Ok(root.unwrap_or_else(|| Rc::new(Node { line: 1, value: Value::Null })))
}

/// What `<<` brings in gives way to the map's own keys.
fn map(items: &[Rc<Node>]) -> Result<Value, Mistake> {
    let (mut own, mut merged) = (BTreeMap::new(), BTreeMap::new());
    for [key, value] in items.as_chunks().0 {
        let mistake = |what: &str| Mistake { line: key.line, what: what.to_owned() };
        let name = key.text().ok_or_else(|| mistake("a key must be text"))?;
        if name != "<<" {
            if own.insert(name.to_owned(), value.clone()).is_some() {
                return Err(mistake("this key is written twice"));
            }
            continue;
        }
        let sources = match &value.value {
            Value::List(sources) => sources.as_slice(),
            _ => std::slice::from_ref(value),
        };
        for source in sources.iter().rev() {
            merged.extend(source.map().ok_or_else(|| mistake("`<<` takes maps"))?.clone());
        }
    }
    merged.extend(own);
    Ok(Value::Map(merged))
}
