//! An instance with a `CreationPolicy` is not complete until it has signalled.

use std::collections::HashSet;

use mortise_model::blueprint::{Blueprint, Resource};

use super::edit;
use crate::foreign::resources::reference;

/// Whatever needs `instance` comes after `wait` too, but for what the instance itself needs, such
/// as an address that is attached to it later.
pub(super) fn hold_back(instance: &str, wait: &str, blueprint: &mut Blueprint) {
    let (mut earlier, mut unseen) = (HashSet::new(), vec![wait.to_owned()]);
    while let Some(name) = unseen.pop() {
        if let Some(resource) =
            blueprint.resources.get(&name).filter(|_| earlier.insert(name.clone()))
        {
            unseen.extend(needs(resource));
        }
    }
    let later = blueprint.resources.iter().filter(|(name, _)| !earlier.contains(*name));
    let later = later.filter(|(_, it)| needs(it).contains(instance));
    for name in later.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
        if let Some(resource) = edit(blueprint, &name) {
            resource.after.push(reference(wait, &[], &resource.span));
        }
    }
}

fn needs(resource: &Resource) -> HashSet<String> {
    let mut names = HashSet::new();
    for expr in resource.expressions() {
        expr.references(&mut |root, _, _| {
            names.extend(Resource::named_by(root).map(str::to_owned))
        });
    }
    names
}
