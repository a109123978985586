//! What a stack's environment files say, taken together: defaults, and what types' names mean.

use std::rc::Rc;

use indexmap::IndexMap;
use mortise_model::blueprint::Blueprint;
use mortise_model::files::join;
use mortise_model::{Diagnostic, Json, Span};

use super::environments::INDEX;
use super::locations::{is_template, locate};
use super::{not_applied, parameters};
use crate::document::{self, Entry, Node};
use crate::fields::{Report, Shape};
use crate::foreign::{scalars, unsupported};
use crate::reading::{Reading, folder_of, unreadable};

pub(super) const SECTIONS: Shape = Shape::new(
    "an environment",
    &[
        "parameters",
        "parameter_defaults",
        "resource_registry",
        "encrypted_param_names",
        "event_sinks",
        "parameter_merge_strategies",
    ],
);

/// No registry needs a longer chain of names, so one that is longer goes round.
const LONGEST_CHAIN: usize = 32;

#[derive(Default)]
pub(crate) struct Environment {
    defaults: IndexMap<String, Node>,
    /// By the type's name, which may end in `*`.
    types: IndexMap<String, Mapping>,
    /// By a pattern for the names of the top template's resources, and then by type.
    resources: IndexMap<(String, String), Mapping>,
}

#[derive(Clone)]
pub(super) enum Meaning {
    Type(String),
    /// By its path from the top.
    Template(String),
    /// The mistake has been reported.
    Broken,
}

struct Mapping {
    meaning: Meaning,
    span: Span,
}

/// What the relative paths in one file start from.
struct Origin<'a> {
    folder: &'a str,
    top: Option<&'a str>,
    base_url: Option<&'a str>,
}

impl Environment {
    /// It is read once, for all the templates of a stack.
    pub(super) fn of(reading: &mut Reading) -> Rc<Self> {
        if let Some(environment) = &reading.environment {
            return environment.clone();
        }
        let mut environment = Self::default();
        let index = reading.files.read(INDEX).unwrap_or_default();
        for listed in serde_json::from_slice::<Vec<Json>>(&index).unwrap_or_default() {
            environment.add(
                listed["path"].as_str().unwrap_or_default(),
                listed["top"].as_str(),
                reading,
            );
        }
        reading.environment.insert(Rc::new(environment)).clone()
    }

    fn add(&mut self, path: &str, top: Option<&str>, reading: &mut Reading) -> Option<()> {
        let report = &mut reading.report;
        let content = reading.files.read(path).map_err(|it| report.0.push(unreadable(it))).ok()?;
        let root = document::parse(path, &content, reading.limits, &mut report.0)?;
        let fields = report.fields("an environment", &root, &SECTIONS);
        let [parameters, defaults, registry, strategies] =
            ["parameters", "parameter_defaults", "resource_registry", "parameter_merge_strategies"]
                .map(|key| fields.get(key).map_or(&[][..], |node| report.entries(key, node)));
        for given in parameters {
            scalars::data(&given.value, report);
        }
        self.defaults.extend(defaults.iter().map(|it| (it.key.to_string(), it.value.clone())));
        for strategy in strategies.iter().filter(|it| it.value.text() != Some("overwrite")) {
            let help = "give the whole value in the last environment";
            report.0.push(unsupported("merging a parameter's values", &strategy.value.span, help));
        }
        if let Some(sinks) = fields
            .entry("event_sinks")
            .filter(|it| it.value.items().is_some_and(|it| !it.is_empty()))
        {
            report.0.push(not_applied(
                "`event_sinks`",
                &sinks.key_span,
                "use `mortise events`, or a webhook",
            ));
        }

        let base_url = fields.get("resource_registry").and_then(|it| it.get("base_url")?.text());
        let origin = Origin { folder: folder_of(path), top, base_url };
        for entry in registry {
            match &*entry.key {
                "base_url" => {}
                "resources" => self.add_for_resources(&entry.value, &origin, reading),
                name => match origin.mapping(entry, reading) {
                    Some(mapping) => drop(self.types.insert(name.to_owned(), mapping)),
                    None => drop(self.types.shift_remove(name)),
                },
            }
        }
        Some(())
    }

    fn add_for_resources(&mut self, node: &Node, origin: &Origin, reading: &mut Reading) {
        for resource in reading.report.entries("resources", node) {
            for entry in reading.report.entries(&resource.key, &resource.value) {
                let what = match &*entry.key {
                    "hooks" | "restricted_actions" => format!("`{}`", entry.key),
                    _ if entry.value.entries().is_some() => {
                        "mapping one resource of a nested template".into()
                    }
                    written => {
                        let key = (resource.key.to_string(), written.to_owned());
                        self.resources.extend(origin.mapping(entry, reading).map(|it| (key, it)));
                        continue;
                    }
                };
                reading.report.0.push(unsupported(&what, &entry.key_span, "remove it"));
            }
        }
    }

    /// What the type `written` at `at` means. `resource` is its name, if it is in the top template.
    pub(super) fn resolve(
        &self,
        written: &str,
        resource: Option<&str>,
        at: &Span,
        report: &mut Report,
    ) -> Meaning {
        let mut name = written.to_owned();
        for _ in 0..LONGEST_CHAIN {
            match self.step(&name, resource) {
                // A template that stands for a type may use the real one.
                Some(Meaning::Template(path)) if *path == *at.file => return Meaning::Type(name),
                Some(Meaning::Type(next)) if next != name => name = next,
                Some(Meaning::Type(_)) | None => return Meaning::Type(name),
                Some(other) => return other,
            }
        }
        let message = format!("`resource_registry` leads from `{written}` round in a circle");
        report.error("cycle", message, at, "map it to a template, or to a type that exists");
        Meaning::Broken
    }

    fn step(&self, name: &str, resource: Option<&str>) -> Option<Meaning> {
        let is_for_it = |(pattern, of_type): &(String, String)| {
            let glob = || globset::Glob::new(pattern).map(|it| it.compile_matcher());
            of_type == name && resource.is_some_and(|it| glob().is_ok_and(|glob| glob.is_match(it)))
        };
        let own = self.resources.iter().rev().find(|(key, _)| is_for_it(key)).map(|(_, it)| it);
        if let Some(exact) = own.or(self.types.get(name)) {
            return Some(exact.meaning.clone());
        }
        self.types.iter().rev().find_map(|(pattern, mapping)| {
            let rest = name.strip_prefix(pattern.strip_suffix('*')?)?;
            match &mapping.meaning {
                Meaning::Type(to) => Some(Meaning::Type(to.replace('*', rest))),
                other => Some(other.clone()),
            }
        })
    }
}

impl Origin<'_> {
    /// None for null, which undoes an earlier mapping.
    fn mapping(&self, entry: &Entry, reading: &mut Reading) -> Option<Mapping> {
        let span = entry.value.span.clone();
        let meaning = match (!entry.value.is_null())
            .then(|| reading.report.prose(&entry.key, &entry.value))?
        {
            None => Meaning::Broken,
            Some(name) if !is_template(name) => Meaning::Type(name.to_owned()),
            Some(location) => match self.path(location, &span, reading) {
                Ok(path) => Meaning::Template(path),
                Err(error) => {
                    reading.report.0.push(*error);
                    Meaning::Broken
                }
            },
        };
        Some(Mapping { meaning, span })
    }

    fn path(
        &self,
        location: &str,
        at: &Span,
        reading: &Reading,
    ) -> Result<String, Box<Diagnostic>> {
        let files = reading.files;
        match (self.base_url, self.top) {
            _ if location.contains("://") => locate(location, "", at, files),
            (Some(base), _) => locate(
                &format!("{}/{location}", base.trim_end_matches('/')),
                self.folder,
                at,
                files,
            ),
            (None, None) => locate(location, self.folder, at, files),
            (None, Some(top)) => {
                let inside = location
                    .trim_start_matches("./")
                    .strip_prefix(top)
                    .and_then(|it| it.strip_prefix('/'));
                inside.and_then(|path| join("", path).ok()).ok_or_else(|| {
                    let message = format!("`{location}` is outside the top template's folder");
                    let help = format!("move it there, and name it from here as `{top}/NAME`");
                    Diagnostic::error("bad-file", message).at(at).help(help).into()
                })
            }
        }
    }
}

/// Gives a template's parameters the environment's `parameter_defaults`.
pub(crate) fn apply_defaults(blueprint: &mut Blueprint, reading: &mut Reading) {
    let environment = Environment::of(reading);
    for (name, input) in &mut blueprint.inputs {
        if let Some(default) = environment.defaults.get(name) {
            parameters::set_default(input, default, &mut reading.report);
        }
    }
    let first = environment.types.values().chain(environment.resources.values()).next();
    if let Some(mapping) = first.filter(|_| blueprint.format != "hot") {
        let why =
            "it maps the types of HOT templates, and this stack has one in CloudFormation's syntax";
        reading.report.0.push(not_applied(
            "in one template, `resource_registry`",
            &mapping.span,
            why,
        ));
    }
}
