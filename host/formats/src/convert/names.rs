//! The names that a converted blueprint gives to things.

use std::collections::{HashMap, HashSet};

use mortise_model::blueprint::RESERVED_NAMES;
use mortise_model::expr::{Expr, ExprKind, KEYWORDS, Sort, is_identifier};
use mortise_model::{Json, Span};

use crate::document::{Content, Node};
use crate::fields::Report;
use crate::foreign::scalars;
use crate::native::known_as::Renames;
use crate::native::locals;

/// Names that are in use.
#[derive(Default)]
pub(super) struct Taken(HashSet<String>);

impl Taken {
    /// A name like `wanted` that is new, and that any expression can use.
    pub fn add(&mut self, wanted: &str) -> String {
        let mut stem = wanted.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        if !suits_resource(&stem) {
            stem.insert_str(0, "my_");
        }
        let mut numbered = (2..).map(|number| format!("{stem}_{number}"));
        let mut name = stem.clone();
        while !self.0.insert(name.clone()) {
            name = numbered.next().unwrap_or_default();
        }
        name
    }
}

pub(super) fn suits_resource(name: &str) -> bool {
    let is_reserved = RESERVED_NAMES.contains(&name) || KEYWORDS.contains(&name);
    is_identifier(name) && !is_reserved && name != locals::ROOT
}

/// A key for each of `names` that cannot be its own.
pub(super) fn keys<'a>(
    names: impl Iterator<Item = &'a String>,
    suits: fn(&str) -> bool,
) -> Renames {
    let (plain, odd): (Vec<_>, Vec<_>) = names.cloned().partition(|name| suits(name));
    let mut taken = Taken(plain.into_iter().collect());
    odd.into_iter().map(|name| (name.clone(), taken.add(&name))).collect()
}

/// What the source called its conditions, mappings and pseudo parameters. The model has only their
/// values, written out wherever they are used, so they are known again by place or by content.
#[derive(Default)]
pub(super) struct Originals {
    conditions: HashMap<Span, String>,
    mappings: Vec<(String, Json)>,
    lines: Vec<String>,
}

impl Originals {
    pub fn of(source: &Node, text: &str) -> Self {
        let section = |key| source.get(key).and_then(Node::entries).unwrap_or_default();
        let mut originals =
            Self { lines: text.lines().map(str::to_owned).collect(), ..Self::default() };
        for entry in section("Conditions").iter().chain(section("conditions")) {
            originals.add_condition(&entry.key, &entry.value);
        }
        for entry in section("Mappings") {
            let data = scalars::data(&entry.value, &mut Report::default());
            originals.mappings.push((entry.key.to_string(), data));
        }
        originals
    }

    fn add_condition(&mut self, name: &str, node: &Node) {
        self.conditions.insert(node.span.clone(), name.to_owned());
        match &node.content {
            Content::Scalar(_) => {}
            Content::List(items) => items.iter().for_each(|item| self.add_condition(name, item)),
            Content::Map(entries) => {
                for entry in entries.iter() {
                    self.conditions.insert(entry.key_span.clone(), name.to_owned());
                    self.add_condition(name, &entry.value);
                }
            }
        }
    }

    /// For a condition or a pseudo parameter, its parts have its name too.
    pub fn name_of(&self, expr: &Expr) -> Option<&str> {
        match &expr.kind {
            ExprKind::Literal(value) => {
                let value = value.reveal();
                let found = self.mappings.iter().find(|(_, data)| alike(data, &value));
                found.map(|(name, _)| name.as_str())
            }
            ExprKind::Computed(_) => self.pseudo_parameter(expr).or_else(|| {
                let is_test = expr.sort(&|_| None) == Some(Sort::Bool);
                self.conditions.get(&expr.span).filter(|_| is_test).map(String::as_str)
            }),
            _ => None,
        }
    }

    fn pseudo_parameter(&self, expr: &Expr) -> Option<&str> {
        let Span { line, column, length, .. } = expr.span;
        let line = self.lines.get(line.checked_sub(1)? as usize)?;
        let mut written =
            line.char_indices().skip(column.checked_sub(1)? as usize).take(length as usize);
        let (start, _) = written.next()?;
        let end = written.last().map_or(start, |(at, last)| at + last.len_utf8());
        let name =
            line[start..end].trim_matches(['"', '\'', '$', '{', '}']).strip_prefix("AWS::")?;
        let mut is_of_target = true;
        expr.references(&mut |root, _, _| is_of_target &= root == "deployment");
        Some(name).filter(|name| is_of_target && is_identifier(name))
    }
}

/// A mapping's numbers and booleans have become text.
fn alike(written: &Json, read: &Json) -> bool {
    match (written, read) {
        (Json::Object(written), Json::Object(read)) => {
            written.keys().eq(read.keys())
                && written.values().zip(read.values()).all(|(a, b)| alike(a, b))
        }
        (Json::String(_), _) => written == read,
        _ => !written.is_object() && !read.is_object(),
    }
}
