//! Writes expressions as YAML. What would clutter a `${{ }}` moves out to `locals`.

use std::collections::HashMap;

use mortise_model::Value;
use mortise_model::blueprint::{Blueprint, Kind, RESERVED_NAMES, Resource};
use mortise_model::expr::{Expr, ExprKind, Reference, Sort, escape};

use super::names::{Originals, Taken};
use super::yaml::Yaml;
use crate::native::known_as::{Renames, follow};
use crate::native::locals;

/// The most characters of a list, a map or a text that stay inside an expression.
const LONGEST_DATA: usize = 60;
/// The same for text with expressions in it, which reads worse there.
const LONGEST_TEMPLATE: usize = 40;
/// The same for any other part, which also keeps an expression within the bounds on its size.
const LONGEST_CODE: usize = 160;

/// The outputs that are always text, of the types that readers map to.
const TEXT_OUTPUTS: [(&str, &[&str]); 9] = [
    ("address", &["id", "address"]),
    ("firewall", &["id"]),
    ("instance", &["id", "private_ip"]),
    ("keypair", &["name", "public_key"]),
    ("network", &["id", "cidr"]),
    ("random-string", &["value"]),
    ("signal-handle", &["url", "curl"]),
    ("subnet", &["id", "cidr"]),
    ("volume", &["id"]),
];

pub(super) struct Values<'a> {
    blueprint: &'a Blueprint,
    originals: &'a Originals,
    input_keys: &'a Renames,
    roots: Renames,
    /// Each after those that it uses.
    pub locals: Vec<(String, Yaml)>,
    names_by_code: HashMap<String, String>,
    taken: Taken,
}

/// Where a value is, for naming its parts.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    owner: &'a str,
    key: &'a str,
    /// The source's name for the local that is being written.
    original: Option<&'a str>,
}

impl<'a> Place<'a> {
    pub fn new(owner: &'a str, key: &'a str) -> Self {
        Self { owner, key, original: None }
    }
}

impl<'a> Values<'a> {
    pub fn new(
        blueprint: &'a Blueprint,
        originals: &'a Originals,
        input_keys: &'a Renames,
        resource_keys: &Renames,
    ) -> Self {
        let root = |(name, key): (&String, &String)| match RESERVED_NAMES.contains(&name.as_str()) {
            true => (Resource::escaped(name), key.clone()),
            false => (name.clone(), key.clone()),
        };
        let roots = resource_keys.iter().map(root).collect();
        let (locals, names_by_code, taken) = Default::default();
        Self { blueprint, originals, input_keys, roots, locals, names_by_code, taken }
    }

    /// Tidied, and with the names that the file will have.
    pub fn prepared(&self, expr: &Expr) -> Expr {
        let mut expr = expr.clone().tidied(&|reference| self.sort(reference));
        follow(&mut expr, self.input_keys, &self.roots);
        expr
    }

    fn sort(&self, Reference { root, path }: &Reference) -> Option<Sort> {
        let [step] = &path[..] else { return None };
        let input = match (root.as_str(), step.as_text()?) {
            ("deployment", "name" | "provider") => return Some(Sort::Text),
            ("inputs", name) => self.blueprint.inputs.get(name)?,
            (root, output) => {
                let resource = self.blueprint.resources.get(Resource::named_by(root)?)?;
                let Kind::Type(name) = &resource.kind else { return None };
                let (_, outputs) = TEXT_OUTPUTS.iter().find(|(it, _)| *it == name.value)?;
                return (resource.repeat.is_none() && outputs.contains(&output))
                    .then_some(Sort::Text);
            }
        };
        if input.default.as_ref().is_some_and(|default| default.value == Value::Null) {
            return None;
        }
        match input.schema["type"].as_str()? {
            "string" => Some(Sort::Text),
            "integer" | "number" => Some(Sort::Number),
            "boolean" => Some(Sort::Bool),
            "array" => Some(Sort::List),
            "object" => Some(Sort::Map),
            _ => None,
        }
    }

    pub fn value(&mut self, expr: &Expr, place: Place) -> Yaml {
        self.write(self.prepared(expr), place)
    }

    /// `expr` has been prepared.
    pub fn write(&mut self, mut expr: Expr, place: Place) -> Yaml {
        let span = expr.span.clone();
        let literal = |value| Expr::literal(value, &span);
        let mut entry =
            |key: String, it| (escape(&key), self.write(it, Place { key: &key, ..place }));
        match expr.kind {
            ExprKind::Literal(word @ (Value::Null | Value::Bool(_) | Value::Number(_))) => {
                Yaml::word(word.reveal())
            }
            ExprKind::Literal(Value::Map(entries)) => {
                Yaml::Map(entries.into_iter().map(|(key, it)| entry(key, literal(it))).collect())
            }
            ExprKind::Map(entries) => {
                Yaml::Map(entries.into_iter().map(|(key, it)| entry(key, it.value)).collect())
            }
            ExprKind::Literal(Value::List(items)) => {
                Yaml::List(items.into_iter().map(|it| self.write(literal(it), place)).collect())
            }
            ExprKind::List(items) => {
                Yaml::List(items.into_iter().map(|it| self.write(it, place)).collect())
            }
            ExprKind::Template(ref mut parts) => {
                for part in parts.iter_mut().filter(|part| part.as_text().is_none()) {
                    self.shorten(part, 0, true, place);
                }
                Yaml::Text(expr.to_template())
            }
            _ => {
                self.shorten(&mut expr, 0, true, place);
                Yaml::Text(expr.to_template())
            }
        }
    }

    /// Moves it, or its parts, to locals. One that `stays` moves only to get its name back.
    fn shorten(&mut self, expr: &mut Expr, loops: usize, stays: bool, place: Place) {
        let is_code = matches!(expr.kind, ExprKind::Computed(_) | ExprKind::Reference(_));
        let original = self.originals.name_of(expr).filter(|it| Some(*it) != place.original);
        if (original.is_some() || (!stays && !is_code && is_bulky(expr)))
            && self.move_out(expr, loops, original, place)
        {
            return;
        }
        let needs_its_path = expr.as_presence_test().is_some();
        for (part, more) in expr.parts_mut() {
            self.shorten(part, loops + more, needs_its_path, place);
        }
        if !stays && is_code && is_bulky(expr) {
            self.move_out(expr, loops, None, place);
        }
    }

    /// False if it reads a loop's variable, and so cannot be moved.
    fn move_out(
        &mut self,
        expr: &mut Expr,
        loops: usize,
        original: Option<&str>,
        place: Place,
    ) -> bool {
        let Some(moved) = expr.out_of_loops(loops) else { return false };
        let code = moved.to_code();
        if !self.names_by_code.contains_key(&code) {
            let value = self.write(moved, Place { original: original.or(place.original), ..place });
            let name =
                self.taken.add(original.unwrap_or(&format!("{}_{}", place.owner, place.key)));
            self.locals.push((name.clone(), value));
            self.names_by_code.insert(code.clone(), name);
        }
        *expr = Expr::reference(locals::ROOT, &[&self.names_by_code[&code]], &expr.span);
        true
    }
}

fn is_bulky(expr: &Expr) -> bool {
    let longest = match expr.kind {
        ExprKind::Reference(_) => return false,
        ExprKind::Computed(_) => LONGEST_CODE,
        ExprKind::Template(_) => LONGEST_TEMPLATE,
        _ => LONGEST_DATA,
    };
    expr.to_code().len() > longest
}
