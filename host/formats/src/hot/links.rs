//! Which resources name which, as far as that can be seen without computing anything.

use std::collections::HashMap;

use indexmap::IndexSet;
use mortise_model::blueprint::Resource;
use mortise_model::expr::{Expr, ExprKind};

use super::Template;
use super::declarations::{Declaration, Role};
use crate::document::{Content, Node};

/// The positions of the resources that are of a mapped type, and no groups, by that type.
#[derive(Default)]
pub(super) struct Links {
    all: HashMap<&'static str, Vec<usize>>,
    /// By the name of a resource that their properties mention, too.
    users: HashMap<&'static str, HashMap<String, Vec<usize>>>,
}

impl Template {
    pub(super) fn link(&mut self) {
        for (at, it) in self.resources.values().enumerate() {
            let (Role::Mapped(kind), None) = (&it.role, &it.group) else { continue };
            self.links.all.entry(kind.table.name).or_default().push(at);
            let users = self.links.users.entry(kind.table.name).or_default();
            for name in it.properties.iter().flat_map(mentions) {
                users.entry(name.to_owned()).or_default().push(at);
            }
        }
    }

    pub(super) fn all(&self, of_type: &str) -> Vec<&Declaration> {
        self.links.all.get(of_type).into_iter().flatten().map(|at| &self.resources[*at]).collect()
    }

    /// The resources that a value names anywhere in it.
    pub(super) fn mentioned(&self, node: Option<&Node>) -> Vec<&Declaration> {
        node.into_iter().flat_map(mentions).filter_map(|name| self.resources.get(name)).collect()
    }

    /// The resources of a type that name `it` anywhere under one of these properties.
    pub(super) fn users(
        &self,
        it: &Declaration,
        of_type: &str,
        keys: &[&str],
    ) -> Vec<&Declaration> {
        let users = self.links.users.get(of_type).and_then(|users| users.get(&it.name));
        let users = users.into_iter().flatten().map(|at| &self.resources[*at]);
        let names_it = |node| mentions(node).contains(it.name.as_str());
        users.filter(|user| user.property(keys).is_some_and(names_it)).collect()
    }

    /// Those of its [`users`](Self::users) whose property is `it` and nothing else.
    pub(super) fn parts(
        &self,
        it: &Declaration,
        of_type: &str,
        keys: &[&str],
    ) -> Vec<&Declaration> {
        let mut users = self.users(it, of_type, keys);
        users.retain(|user| user.property(keys).and_then(named) == Some(&it.name));
        users
    }

    /// The resource of a type that a property of `from` is.
    pub(super) fn follow(
        &self,
        from: &Declaration,
        keys: &[&str],
        of_type: &str,
    ) -> Option<&Declaration> {
        self.resources.get(named(from.property(keys)?)?).filter(|it| it.is(of_type))
    }

    /// The resource of a type whose output the expression is.
    pub(super) fn source_of(&self, expr: &Expr, of_type: &str) -> Option<&Declaration> {
        let ExprKind::Reference(reference) = &expr.kind else { return None };
        self.resources.get(Resource::named_by(&reference.root)?).filter(|it| it.is(of_type))
    }
}

/// The name in a `get_resource`.
fn named(node: &Node) -> Option<&str> {
    match node.entries()? {
        [call] if matches!(&*call.key, "get_resource" | "Ref") => call.value.text(),
        _ => None,
    }
}

fn mentions(node: &Node) -> IndexSet<&str> {
    let (mut names, mut open) = (IndexSet::new(), vec![node]);
    while let Some(node) = open.pop() {
        let read = || node.get("get_attr")?.items()?.first()?.text();
        names.extend(named(node).or_else(read));
        match &node.content {
            Content::Scalar(_) => {}
            Content::List(items) => open.extend(items.iter().rev()),
            Content::Map(entries) => open.extend(entries.iter().rev().map(|it| &it.value)),
        }
    }
    names
}
