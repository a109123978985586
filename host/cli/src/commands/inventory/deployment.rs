//! A deployment's machines as an inventory for Ansible.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use mortise_formats::inventory::{UNGROUPED, mask_secrets};
use mortise_model::Json;
use mortise_model::inventory::{ALL, Inventory, InventoryGroup, InventoryHost};
use mortise_model::machine::{LOGIN_OUTPUT, Login, Transport};
use mortise_model::value::MASK;
use mortise_service::{ResourceState, ResourceStatus};
use serde::Deserialize;
use serde_json::{Map, json};

type Variables = Map<String, Json>;

/// `private` prefers each machine's private address.
pub fn inventory(resources: &[ResourceStatus], private: bool) -> Inventory {
    let resources = resources.iter().filter(|it| it.status != ResourceState::Replaced);
    let mut machines: Vec<_> = resources.clone().filter_map(Machine::of).collect();
    // Those from an inventory choose their names first, and so keep them.
    machines.sort_by_key(|machine| machine.listed_as.is_none());

    let mut hosts = IndexMap::<String, InventoryHost>::new();
    let mut names = HashMap::new();
    let listed: IndexSet<_> = machines.iter().flat_map(Machine::listed_groups).collect();
    let mut groups = IndexMap::<String, IndexSet<String>>::new();
    for machine in &machines {
        let address = machine.resource.name.as_str();
        let name = machine.listed_as.clone().unwrap_or_else(|| {
            unused(host_name(address), |it| hosts.contains_key(it) || listed.contains(it))
        });
        for group in machine.listed_groups() {
            groups.entry(group.to_owned()).or_default().insert(name.clone());
        }
        let vars = machine.variables(private);
        hosts.insert(name.clone(), InventoryHost { vars, ..InventoryHost::default() });
        names.insert(address, name);
    }

    // Ansible confuses a host with a group of the same name, and the host's name serves as well.
    let own = machines.iter().filter(|it| it.listed_as.is_none());
    let own = own.map(|it| (&it.resource.name, &it.resource.name));
    let placed = resources.filter_map(|it| Some((&it.name, it.on.as_ref()?)));
    for (resource, machine) in own.chain(placed) {
        let Some(host) = names.get(machine.as_str()) else { continue };
        let is_taken =
            |name: &str| name != host && hosts.contains_key(name) || listed.contains(name);
        let group = unused(group_name(resource.as_str()), is_taken);
        if group != *host {
            groups.entry(group).or_default().insert(host.clone());
        }
    }
    assemble(hosts, groups)
}

fn assemble(
    hosts: IndexMap<String, InventoryHost>,
    mut groups: IndexMap<String, IndexSet<String>>,
) -> Inventory {
    let grouped: HashSet<_> = groups.values().flatten().collect();
    let ungrouped = hosts.keys().filter(|host| !grouped.contains(host)).cloned().collect();
    groups.insert_before(0, UNGROUPED.to_owned(), ungrouped);
    let all = InventoryGroup { hosts: Vec::new(), children: groups.keys().cloned().collect() };
    let groups = groups.into_iter().map(|(name, hosts)| {
        (name, InventoryGroup { hosts: Vec::from_iter(hosts), children: Vec::new() })
    });
    Inventory { hosts, groups: [(ALL.to_owned(), all)].into_iter().chain(groups).collect() }
}

struct Machine<'a> {
    resource: &'a ResourceStatus,
    login: Login,
    /// Its name in the inventory that it came from.
    listed_as: Option<String>,
}

impl<'a> Machine<'a> {
    fn of(resource: &'a ResourceStatus) -> Option<Self> {
        let login = Login::deserialize(resource.outputs.get(LOGIN_OUTPUT)?).ok()?;
        let key = resource.name.as_str().strip_prefix("hosts[").and_then(|it| it.strip_suffix(']'));
        let key = key.filter(|_| resource.type_name == "host");
        Some(Self { resource, login, listed_as: key.and_then(|it| serde_json::from_str(it).ok()) })
    }

    fn listed_groups(&self) -> impl Iterator<Item = &'a str> {
        let groups = self.resource.outputs["groups"]
            .as_array()
            .filter(|_| self.resource.type_name == "host");
        groups
            .into_iter()
            .flatten()
            .filter_map(Json::as_str)
            .filter(|group| ![ALL, UNGROUPED].contains(group))
    }

    fn variables(&self, private: bool) -> Variables {
        let Login { transport, private_address, public_address, user, port, .. } = &self.login;
        let address = public_address.as_ref().filter(|_| !private).unwrap_or(private_address);
        let mut made = vec![("ansible_host".to_owned(), json!(address))];
        if *transport == Transport::Local {
            made.push(("ansible_connection".to_owned(), json!("local")));
        } else {
            made.extend(user.iter().map(|user| ("ansible_user".to_owned(), json!(user))));
            made.push(("ansible_port".to_owned(), json!(port.unwrap_or(22))));
        }
        made.push(("mortise_resource".to_owned(), json!(self.resource.name)));
        let mut listed = Variables::new();
        for (name, value) in self.resource.outputs.as_object().into_iter().flatten() {
            match (name.as_str(), value) {
                ("vars", Json::Object(vars)) if self.resource.type_name == "host" => {
                    listed = vars.clone();
                    mask_secrets(&mut listed);
                }
                ("groups", _) if self.resource.type_name == "host" => {}
                (LOGIN_OUTPUT, _) => {}
                _ => made.push((format!("mortise_{}", spell(name, '_', "_")), value.clone())),
            }
        }
        let made = made.into_iter().map(|(name, value)| (name, literal(value)));
        // Ansible would take a mask for the password itself.
        made.chain(listed).filter(|(_, value)| !has_mask(value)).collect()
    }
}

/// Marks text that Ansible would run as a template, since a plugin or a cloud may have written it.
fn literal(value: Json) -> Json {
    match value {
        Json::String(text) if ["{{", "{%", "{#"].iter().any(|mark| text.contains(mark)) => {
            json!({ "__ansible_unsafe": text })
        }
        Json::Array(items) => items.into_iter().map(literal).collect(),
        Json::Object(entries) => entries.into_iter().map(|(key, it)| (key, literal(it))).collect(),
        other => other,
    }
}

fn has_mask(value: &Json) -> bool {
    match value {
        Json::Array(items) => items.iter().any(has_mask),
        Json::Object(entries) => entries.values().any(has_mask),
        other => other == MASK,
    }
}

/// `web[0]` is `web-0`, since brackets in Ansible's patterns pick from a group.
fn host_name(address: &str) -> String {
    spell(address, '-', "_.")
}

/// `tier["eu"].web[0]` is `tier_web`.
fn group_name(address: &str) -> String {
    let (mut name, mut rest) = (String::new(), address);
    while let Some((before, key)) = rest.split_once('[') {
        name.push_str(before);
        // A key is JSON, and may have a `]` of its own.
        let mut values = serde_json::Deserializer::from_str(key).into_iter::<Json>();
        values.next();
        rest = key[values.byte_offset()..].split_once(']').map_or("", |(_, after)| after);
    }
    spell(&(name + rest), '_', "_")
}

/// Puts one `joint` for each stretch of what is not a letter, a digit or `kept`.
fn spell(text: &str, joint: char, kept: &str) -> String {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !kept.contains(it));
    words.filter(|word| !word.is_empty()).fold(String::new(), |mut name, word| {
        if !name.is_empty() && !word.starts_with('.') {
            name.push(joint);
        }
        name + word
    })
}

fn unused(wanted: String, is_taken: impl Fn(&str) -> bool) -> String {
    let (mut name, mut number) = (wanted.clone(), 1);
    while is_taken(&name) || [ALL, UNGROUPED, "_meta"].contains(&name.as_str()) {
        number += 1;
        name = format!("{wanted}_{number}");
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gives_names_that_ansible_takes() {
        for (address, host, group) in [
            ("db_host", "db_host", "db_host"),
            ("web[10]", "web-10", "web"),
            (r#"tier["eu west"].web[0]"#, "tier-eu-west.web-0", "tier_web"),
            (r#"web["a]\"[b"]"#, "web-a-b", "web"),
        ] {
            assert_eq!((&*host_name(address), &*group_name(address)), (host, group));
        }
    }

    #[test]
    fn text_from_a_plugin_is_never_a_template() {
        let marked = literal(json!({ "tags": ["plain", "{{ 1 + 1 }}"] }));
        assert_eq!(marked, json!({ "tags": ["plain", { "__ansible_unsafe": "{{ 1 + 1 }}" }] }));
    }
}
