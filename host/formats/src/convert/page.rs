//! Writes one blueprint as one file.

use std::sync::Arc;

use mortise_model::Spanned;
use mortise_model::blueprint::{Blueprint, Kind, Output, Requirement, Resource};
use mortise_model::expr::{Expr, is_identifier};

use super::names::{self, Originals};
use super::values::{Place, Values};
use super::yaml::Yaml;
use super::{inputs, resources, rules};
use crate::native::known_as::{self, Renames};
use crate::native::outputs::suits_output;

type Keys = Vec<(String, Yaml)>;

/// `path_of` says where each of its modules is, from its folder.
pub(super) fn write(
    blueprint: &Blueprint,
    originals: &Originals,
    path_of: &dyn Fn(&Blueprint) -> String,
) -> String {
    let Blueprint {
        format: _,
        folder: _,
        inventory: _,
        description,
        plugins,
        inputs,
        resources,
        outputs,
        rules,
        policies,
    } = blueprint;
    let input_keys = names::keys(inputs.keys(), is_identifier);
    let resource_keys = names::keys(resources.keys(), names::suits_resource);
    let output_keys = names::keys(outputs.keys(), suits_output);
    let values = &mut Values::new(blueprint, originals, &input_keys, &resource_keys);

    let inputs = inputs.iter().map(|(name, it)| named(name, &input_keys, inputs::write(it)));
    let rules: Vec<_> = rules.iter().filter_map(|rule| rules::write(rule, values)).collect();
    let resource = |(name, it): (&String, &Arc<Resource>)| {
        let what = match &it.kind {
            Kind::Type(written) => written.value.clone(),
            Kind::Module(module) => path_of(module),
            Kind::Broken => String::new(),
        };
        named(name, &resource_keys, resources::write(name, it, &what, values))
    };
    let resources: Keys = resources.iter().map(resource).collect();
    let policy = |(name, it): (&String, &Spanned<Expr>)| {
        (name.clone(), values.value(&it.value, Place::new(name, "policy")))
    };
    let policies: Keys = policies.iter().map(policy).collect();
    let outputs: Keys =
        outputs.iter().map(|(name, it)| output(name, it, &output_keys, values)).collect();
    let plugins = plugins.iter().map(|(name, it)| (name.clone(), plugin(it)));

    let section = |keys: Keys, style: fn(Keys) -> Yaml| (!keys.is_empty()).then(|| style(keys));
    let sections = [
        ("mortise", Some(Yaml::word(1))),
        ("description", description.clone().map(Yaml::Text)),
        ("plugins", section(plugins.collect(), Yaml::Block)),
        ("inputs", section(inputs.collect(), Yaml::Block)),
        ("locals", section(std::mem::take(&mut values.locals), Yaml::Block)),
        ("rules", (!rules.is_empty()).then_some(Yaml::List(rules))),
        ("resources", section(resources, Yaml::Section)),
        ("policies", section(policies, Yaml::Block)),
        ("outputs", section(outputs, Yaml::Block)),
    ];
    Yaml::document(present(sections))
}

fn present<const N: usize>(keys: [(&str, Option<Yaml>); N]) -> Keys {
    keys.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

/// Under its own name, or else under its key and with `known_as`.
fn named(name: &str, keys: &Renames, mut fields: Keys) -> (String, Yaml) {
    let key = keys.get(name);
    if key.is_some() {
        fields.insert(0, (known_as::KEY.to_owned(), Yaml::text(name)));
    }
    (key.map_or(name, String::as_str).to_owned(), Yaml::Block(fields))
}

fn output(name: &str, output: &Output, keys: &Renames, values: &mut Values) -> (String, Yaml) {
    let Output { value, description, secret } = output;
    let value = values.value(value, Place::new(name, "value"));
    let is_all = description.is_none() && !secret && !keys.contains_key(name);
    if is_all && matches!(value, Yaml::Text(_) | Yaml::List(_)) {
        return (name.to_owned(), value);
    }
    let (description, secret) =
        (description.clone().map(Yaml::Text), secret.then(|| Yaml::word(true)));
    named(
        name,
        keys,
        present([("description", description), ("value", Some(value)), ("secret", secret)]),
    )
}

fn plugin(Requirement { version, source, .. }: &Requirement) -> Yaml {
    let version = version.as_ref().map(|version| Yaml::text(&version.value));
    match (version, source) {
        (Some(version), None) => version,
        (version, _) => {
            Yaml::Map(present([("version", version), ("source", source.clone().map(Yaml::Text))]))
        }
    }
}
