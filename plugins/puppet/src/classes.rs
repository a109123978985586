//! The classes that a machine is given.

use std::collections::BTreeMap;

use mortise_sdk::{Finding, Json, json, pointer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::names;

pub type Data = BTreeMap<String, Json>;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Classes {
    Names(Vec<String>),
    /// Each name with its parameters.
    Parameters(BTreeMap<String, Option<Data>>),
}

impl Default for Classes {
    fn default() -> Self {
        Self::Names(Vec::new())
    }
}

impl Classes {
    /// Each class's JSON pointer, name and parameters.
    fn each(&self) -> Vec<(String, &str, Option<&Data>)> {
        match self {
            Self::Names(names) => {
                let numbered = names.iter().enumerate();
                numbered.map(|(index, name)| (format!("/classes/{index}"), &**name, None)).collect()
            }
            Self::Parameters(classes) => classes
                .iter()
                .map(|(name, given)| {
                    (pointer("/classes", name), &**name, given.as_ref().filter(|it| !it.is_empty()))
                })
                .collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.each().is_empty()
    }

    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (property, class, parameters) in self.each() {
            for name in parameters.into_iter().flat_map(Data::keys) {
                if !names::is_word(name) {
                    findings.push(names::word("parameter", name, pointer(&property, name)));
                }
            }
            if !class.split("::").all(names::is_word) {
                let message = format!("`{class}` cannot name a Puppet class");
                let help = "use a-z, 0-9 and `_`, with `::` between the parts, as in `nginx::site`";
                findings.push(Finding::error("bad-name", message).help(help).at(property));
            }
        }
        findings
    }

    /// As an external node classifier answers. Unlike Hiera, that refuses a misspelt parameter.
    pub fn as_classifier_answer(&self) -> Json {
        let classes =
            self.each().into_iter().map(|(_, name, parameters)| (name, json!(parameters)));
        json!({ "classes": classes.collect::<Json>() })
    }

    /// As a manifest for a server. It is no `node` block, since the first of those in an
    /// environment fails every node that has none. With no classes it is empty.
    pub fn as_manifest_for(&self, certname: &str, id: &str) -> String {
        if self.is_empty() {
            return String::new();
        }
        let mut classes = self.each();
        // A class cannot be given parameters once another has included it.
        classes.sort_by_key(|(_, _, parameters)| parameters.is_none());
        let declare = |(_, name, parameters): (_, &str, Option<&Data>)| match parameters {
            None => format!("  include {}\n", quote(name)),
            Some(data) => {
                format!("  class {{ {}: * => {} }}\n", quote(name), literal(&json!(data)))
            }
        };
        format!(
            "# Written by Mortise for object {id}.\nif $trusted['certname'] == {} {{\n{}}}\n",
            quote(certname),
            classes.into_iter().map(declare).collect::<String>(),
        )
    }
}

fn literal(value: &Json) -> String {
    match value {
        Json::Null => "undef".into(),
        Json::Bool(_) => value.to_string(),
        // Puppet's exponents have no plus sign.
        Json::Number(number) => number.to_string().replace('+', ""),
        Json::String(text) => quote(text),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        Json::Object(entries) => {
            let entry =
                |(key, value): (&String, _)| format!("{} => {}", quote(key), literal(value));
            format!("{{ {} }}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
    }
}

fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}
