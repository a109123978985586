//! An inventory's hosts, as the resources and the values of a blueprint.

mod connection;

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use mortise_model::blueprint::{Blueprint, Kind, Repeat, Resource};
use mortise_model::expr::{Expr, ExprKind, Reference};
use mortise_model::inventory::{ALL, Inventory};
use mortise_model::{Diagnostic, Span, Spanned, Value};

pub(crate) use self::connection::destination;
use self::connection::{Connection, address, is_credential};
use crate::fields::Report;

/// The resource that has a member for each host in use.
pub(crate) const RESOURCE: &str = "hosts";

/// A variable with one of these in its name is masked wherever it goes.
const SECRET_WORDS: [&str; 4] = ["password", "passwd", "secret", "token"];

/// The hosts that a blueprint's resources are on. Only those have to be ones that can be reached.
pub(crate) struct Hosts<'a> {
    inventory: Option<&'a Inventory>,
    /// What expressions know of each host.
    facts: IndexMap<&'a str, Value>,
    used: IndexSet<&'a str>,
    /// The first `on` that names any.
    first_use: Option<Span>,
}

impl<'a> Hosts<'a> {
    pub fn new(inventory: Option<&'a Inventory>) -> Self {
        let facts = inventory.map(facts).unwrap_or_default();
        Self { inventory, facts, used: IndexSet::new(), first_use: None }
    }

    /// The hosts, by name, of `on: inventory.NAME` or `on: NAME`. None if `on` is neither.
    pub fn named_by(&mut self, on: &Expr, report: &mut Report) -> Option<Value> {
        let ExprKind::Reference(Reference { root, path }) = &on.kind else { return None };
        let name = match (root.as_str(), &path[..]) {
            ("inventory", [Expr { kind: ExprKind::Literal(Value::String(name)), .. }]) => name,
            ("inventory", _) => {
                let help = "write it out, as in `on: inventory.web`, and choose with `when`";
                report.error("bad-value", "`on` must name one group or host", &on.span, help);
                return Some(self.unknown(on));
            }
            (_, []) if self.members(root).is_some() => root,
            _ => return None,
        };
        let Some(inventory) = self.inventory else { return Some(self.unknown(on)) };
        let Some(members) = self.members(name) else {
            let message = format!("the inventory has no group or host `{name}`");
            let known = inventory.groups.keys().chain(inventory.hosts.keys()).map(String::as_str);
            report.0.push(
                Diagnostic::error("unknown-group", message).suggest(name, known).at(&on.span),
            );
            return Some(self.unknown(on));
        };
        if members.is_empty() {
            let message = format!("the group `{name}` has no hosts, so nothing runs here");
            let found = Diagnostic::warning("empty-group", message).at(&on.span);
            report.0.push(found.help("list its hosts in the inventory, if it should have any"));
        }
        self.first_use.get_or_insert_with(|| on.span.clone());
        self.used.extend(&members);
        Some(self.by_name(members))
    }

    fn unknown(&mut self, on: &Expr) -> Value {
        self.first_use.get_or_insert_with(|| on.span.clone());
        Value::Unknown
    }

    /// A host stands for a group of one.
    fn members(&self, name: &str) -> Option<Vec<&'a str>> {
        let inventory = self.inventory?;
        let group = inventory.groups.get_key_value(name).map(|(name, _)| name.as_str());
        match group.or((name == ALL).then_some(ALL)) {
            Some(group) => Some(inventory.members(group).into_iter().collect()),
            None => self.facts.get_key_value(name).map(|(name, _)| vec![*name]),
        }
    }

    fn by_name(&self, hosts: Vec<&str>) -> Value {
        let entry = |name: &str| Some((name.to_owned(), self.facts.get(name)?.clone()));
        Value::Map(hosts.into_iter().filter_map(entry).collect())
    }

    /// Gives the blueprint its `inventory`, and a machine for each host in use.
    pub fn add_to(self, blueprint: &mut Blueprint, report: &mut Report) {
        blueprint.inventory = self.inventory.map(|inventory| {
            check_references(inventory, report);
            let names = [ALL].into_iter().chain(inventory.groups.keys().map(String::as_str));
            let group = |name: &str| self.by_name(self.members(name).unwrap_or_default());
            Value::Map(names.map(|name| (name.to_owned(), group(name))).collect())
        });
        let Some(span) = &self.first_use else { return };
        if let Some(own) = blueprint.resources.get(RESOURCE) {
            let message = format!("`{RESOURCE}` is the name of the inventory's machines");
            return report.error(
                "bad-name",
                message,
                &own.span,
                "call the resource something else",
            );
        }
        let members = match self.inventory {
            Some(inventory) if !self.used.is_empty() => {
                Expr::literal(self.machines(inventory, span, report), span)
            }
            // With no inventory, this is what tells the engine that one is needed.
            None => Expr::reference("inventory", &[ALL], span),
            Some(_) => Expr::literal(Value::Map(IndexMap::new()), span),
        };
        let own = |key| Expr::reference("each", &["value", key], span);
        let kind = Kind::Type(Spanned { value: "host".to_owned(), span: span.clone() });
        let machines = Resource {
            repeat: Some(Repeat::ForEach(members)),
            login: Some(own("login")),
            ..Resource::new(kind, own("with"), span.clone())
        };
        blueprint.resources.shift_insert(0, RESOURCE.to_owned(), Arc::new(machines));
    }

    fn machines(&self, inventory: &Inventory, used_at: &Span, report: &mut Report) -> Value {
        let used = inventory.hosts.iter().filter(|(name, _)| self.used.contains(name.as_str()));
        let machine = |(name, host): (&String, &mortise_model::inventory::InventoryHost)| {
            let place = host.place.as_ref().unwrap_or(used_at);
            let Connection { mut with, login } = Connection::of(name, host, place, report);
            for key in ["groups", "vars"] {
                with.extend(self.facts[name.as_str()].field(key).map(|it| (key.to_owned(), it)));
            }
            (name.clone(), map([("with", Value::Map(with)), ("login", Value::Map(login))]))
        };
        Value::Map(used.map(machine).collect())
    }
}

fn facts(inventory: &Inventory) -> IndexMap<&str, Value> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for group in inventory.groups.keys().filter(|group| *group != ALL) {
        for host in inventory.members(group) {
            groups.entry(host).or_default().push(Value::String(group.clone()));
        }
    }
    let mut facts = IndexMap::new();
    for (name, host) in &inventory.hosts {
        let variable = |(name, value): (&String, &mortise_model::Json)| {
            let (value, lower) = (Value::from(value.clone()), name.to_lowercase());
            let secret = SECRET_WORDS.iter().any(|word| lower.contains(word));
            (
                name.clone(),
                if secret && value.as_str().is_some() { value.into_secret() } else { value },
            )
        };
        let vars = host.vars.iter().filter(|(name, _)| !is_credential(name)).map(variable);
        let known = [
            ("name", Value::String(name.clone())),
            ("address", Value::String(address(name, host))),
            ("groups", Value::List(groups.remove(name.as_str()).unwrap_or_default())),
            ("vars", Value::Map(vars.collect())),
        ];
        facts.insert(name.as_str(), map(known));
    }
    facts
}

/// The reader of inventory files leaves no such mistake, but a client of the API may.
fn check_references(inventory: &Inventory, report: &mut Report) {
    for (name, group) in &inventory.groups {
        let hosts = group.hosts.iter().filter(|it| !inventory.hosts.contains_key(*it));
        let groups = group.children.iter().filter(|it| !inventory.groups.contains_key(*it));
        for (missing, list) in hosts.map(|it| (it, "hosts")).chain(groups.map(|it| (it, "groups")))
        {
            let message =
                format!("the group `{name}` lists `{missing}`, which the inventory lacks");
            let help = format!("add it to the inventory's `{list}`");
            report.0.push(Diagnostic::error("unknown-reference", message).help(help));
        }
    }
}

fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Map(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}
