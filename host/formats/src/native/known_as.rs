//! `known_as`: a name for the world outside, where expressions need a plainer one.

use std::collections::HashMap;

use indexmap::IndexMap;
use mortise_model::blueprint::{Blueprint, RESERVED_NAMES, Resource};
use mortise_model::expr::{Expr, ExprKind, Substitute};

use crate::document::Entry;
use crate::fields::Report;

pub(crate) const KEY: &str = "known_as";

/// From one name to another.
pub(crate) type Renames = HashMap<String, String>;

/// Gives each input, resource and output that has one its other name.
pub(super) fn apply(sections: [&[Entry]; 3], blueprint: &mut Blueprint, report: &mut Report) {
    let [inputs, resources, outputs] = sections;
    let inputs = rename(inputs.iter(), &mut blueprint.inputs, report);
    let mut resources = rename(resources.iter(), &mut blueprint.resources, report);
    let long = outputs.iter().filter(|entry| entry.value.get("value").is_some());
    rename(long, &mut blueprint.outputs, report);
    for name in resources.values_mut().filter(|name| RESERVED_NAMES.contains(&name.as_str())) {
        *name = Resource::escaped(name);
    }
    if !inputs.is_empty() || !resources.is_empty() {
        blueprint.expressions_mut().for_each(|expr| follow(expr, &inputs, &resources));
    }
}

/// Makes its references use the new names of `inputs`, and the new `roots` of resources.
pub(crate) fn follow(expr: &mut Expr, inputs: &Renames, roots: &Renames) {
    expr.substitute(&mut |Expr { kind, span }| {
        let ExprKind::Reference(reference) = kind else { return None };
        Some(match reference.root.as_str() {
            "inputs" => {
                let name = inputs.get(reference.path.first()?.as_text()?)?;
                Substitute { value: Expr::reference("inputs", &[name], span), steps: 1 }
            }
            root => Substitute { value: Expr::reference(roots.get(root)?, &[], span), steps: 0 },
        })
    });
}

fn rename<'a, T>(
    entries: impl Iterator<Item = &'a Entry>,
    named: &mut IndexMap<String, T>,
    report: &mut Report,
) -> Renames {
    let mut wanted = Vec::new();
    for entry in entries {
        let Some(node) = entry.value.get(KEY) else { continue };
        wanted.extend(report.text(KEY, node).map(|name| (&*entry.key, name, &node.span)));
    }
    let (mut renames, mut taken) = (Renames::new(), std::collections::HashSet::new());
    for (key, name, at) in wanted {
        if (name != key && named.contains_key(name)) || !taken.insert(name) {
            let message = format!("something else here is called `{name}`");
            report.error("duplicate-key", message, at, "give each a name of its own");
        } else {
            renames.insert(key.to_owned(), name.to_owned());
        }
    }
    if !renames.is_empty() {
        let renamed = |(key, it): (String, T)| (renames.get(&key).cloned().unwrap_or(key), it);
        *named = std::mem::take(named).into_iter().map(renamed).collect();
    }
    renames
}
