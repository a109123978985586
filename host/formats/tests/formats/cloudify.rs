//! A new case is a file or a folder under `cloudify/`, and its snapshot. What scripts do is tested
//! end to end.

use std::path::Path;

use mortise_formats::{Folder, Formats};
use mortise_model::blueprint::{Blueprint, Kind, Reader, Repeat};
use mortise_model::expr::{Expr, Key, Scope, select};
use mortise_model::files::Bundle;
use mortise_model::{Diagnostic, Limits, Span, Value};
use proptest::prelude::*;

use crate::{outline, seeded};

const CLOUDS: &str = include_str!("cloudify/good/clouds.yaml");
const STAGES: &str = include_str!("cloudify/good/stages.yaml");

/// Inputs have their defaults, and a resource's output is its own name in angle brackets.
struct Member<'a>(&'a Blueprint, u64);

impl Scope for Member<'_> {
    fn lookup(&self, root: &str, path: &[Key], span: &Span) -> Result<Value, Box<Diagnostic>> {
        let step = |text, key: &Key| match key {
            Key::Name(name) => format!("{text}.{name}"),
            Key::Index(index) => format!("{text}[{index}]"),
        };
        Ok(match (root, path) {
            ("index", _) => Value::Number(self.1.into()),
            ("inputs", [Key::Name(name), rest @ ..]) => {
                let default = self.0.inputs.get(name).and_then(|it| it.default.clone());
                select(&default.map_or(Value::Unknown, |it| it.value), rest, name, span)?
            }
            (_, [.., Key::Name(last)]) if last == "runtime_properties" => Value::Unknown,
            _ => Value::String(path.iter().fold(format!("<{root}"), step) + ">"),
        })
    }
}

/// Of a group, it shows the last member.
fn lines(blueprint: &Blueprint, errors: &mut Vec<Diagnostic>) -> Vec<String> {
    let mut value = |expr: &Expr, index| expr.evaluate(&Member(blueprint, index), errors).masked();
    let mut lines = Vec::new();
    for (name, input) in &blueprint.inputs {
        lines.push(format!(
            "input {name}{}: {}",
            if input.secret { ", secret" } else { "" },
            input.schema
        ));
    }
    for (name, resource) in &blueprint.resources {
        let Kind::Type(ours) = &resource.kind else { continue };
        let count = resource
            .repeat
            .iter()
            .find_map(|(Repeat::Count(it) | Repeat::ForEach(it))| value(it, 0).as_u64());
        let last = count.unwrap_or(1).saturating_sub(1);
        let member = count.map_or(String::new(), |_| format!("[{last}]"));
        lines.push(format!(
            "{name}{member}: {} as {}",
            resource.source_type.as_deref().unwrap_or("-"),
            ours.value
        ));
        lines.extend(resource.target.iter().map(|it| format!("  target {}", value(it, last))));
        lines.extend(resource.on.iter().map(|it| format!("  on {}", value(it, last))));
        lines.extend(resource.after.iter().map(|it| format!("  after {}", value(it, last))));
        let with = value(&resource.with, last);
        for (key, part) in with.as_object().into_iter().flatten() {
            match (&*ours.value, &**key) {
                ("cloudify.node", "node") => lines
                    .push(format!("  {} {} {}", part["id"], part["properties"], part["ledgers"])),
                ("cloudify.node", "relationships") => {
                    let targets = part
                        .as_array()
                        .into_iter()
                        .flatten()
                        .filter_map(|it| it["targets"].as_array());
                    let ids: Vec<_> = targets.flatten().map(|it| it["id"].to_string()).collect();
                    lines.push(format!("  targets {}", ids.join(" ")));
                }
                _ => lines.push(format!(
                    "  {key} {}",
                    part.to_string().replace("cloudify.interfaces.", "")
                )),
            }
        }
    }
    for (name, policy) in &blueprint.policies {
        lines.push(format!("policy {name}: {}", value(&policy.value, 0)));
    }
    lines.extend(
        blueprint
            .outputs
            .iter()
            .map(|(name, it)| format!("output {name}: {}", value(&it.value, 0))),
    );
    blueprint.rules.iter().for_each(|rule| drop(value(rule, 0)));
    lines
}

/// What it computes, what is wrong with it, and whether any of that is an error.
fn read_case(path: &Path) -> (String, String, bool) {
    let file = if path.is_dir() { &path.join("blueprint.yaml") } else { path };
    let folder = Folder::open(file.parent().unwrap(), &Limits::default()).unwrap();
    let entry = file.file_name().unwrap().to_str().unwrap();
    let (blueprint, mut found) = Formats::new(Limits::default()).read(entry, &folder, None);
    assert_eq!(blueprint.format, "cloudify");
    let lines = lines(&blueprint, &mut found).join("\n");
    (lines, outline::diagnostics(&found, &folder), found.iter().any(Diagnostic::is_error))
}

fn errors(text: String, limits: Limits) -> Vec<Diagnostic> {
    let files = Bundle::from_iter([("0.yaml", text)]);
    let (blueprint, mut found) = Formats::new(limits).read("0.yaml", &files, None);
    lines(&blueprint, &mut found);
    found.into_iter().filter(Diagnostic::is_error).collect()
}

#[test]
fn sound_blueprints_mean_what_they_do_in_cloudify() {
    insta::glob!("cloudify/good/*", |path| {
        let (lines, diagnostics, has_errors) = read_case(path);
        assert!(!has_errors, "{diagnostics}");
        insta::assert_snapshot!("good", format!("{lines}\n\n{diagnostics}"));
    });
}

#[test]
fn every_mistake_and_all_that_is_unsupported_has_a_place_and_a_fix() {
    insta::glob!("cloudify/bad/*", |path| insta::assert_snapshot!("bad", read_case(path).1));
}

#[test]
fn properties_and_data_types_that_double_are_refused() {
    let head = "tosca_definitions_version: cloudify_dsl_1_3\nnode_types: {N: {properties: {p: {}}}, D: {properties: {p: {type: d0}}}}\n";
    let doubling = |line: &str| -> String {
        (0..40)
            .map(|at| line.replace('@', &at.to_string()).replace('+', &(at + 1).to_string()))
            .collect()
    };
    let nodes = doubling(
        "  n@: {type: N, properties: {p: [{get_property: [n+, p]}, {get_property: [n+, p]}]}}\n",
    );
    let types = doubling("  d@: {properties: {a: {type: d+}, b: {type: d+}}}\n");
    for body in [
        format!("node_templates:\n{nodes}  n40: {{type: N, properties: {{p: 1}}}}"),
        format!("node_templates: {{n: {{type: D}}}}\ndata_types:\n{types}  d40: {{}}"),
    ] {
        let found =
            errors(format!("{head}{body}"), Limits { alias_nodes: 2000, ..Limits::default() });
        assert!(
            !found.is_empty() && found.iter().all(|it| it.code == "limit-exceeded"),
            "{found:?}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..seeded() })]

    #[test]
    fn a_blueprint_with_a_value_of_another_shape_gives_only_errors_with_a_place_and_a_fix(
        blueprint in prop::sample::select(&[CLOUDS, STAGES][..]),
        at in any::<prop::sample::Index>(),
        value in prop::sample::select(&[
            "", "[]", "{}", "7", "[[]]", "[{}]", "app", "{get_input: []}", "{concat: 3}",
            "{get_property: [SELF, port]}", "{get_attribute: [app, x]}", "{get_attribute: [TARGET]}",
        ][..]),
    ) {
        let mut lines: Vec<_> = blueprint.lines().map(str::to_owned).collect();
        let line = at.get_mut(&mut lines);
        *line = format!("{}: {value}", line.split(": ").next().unwrap_or_default());
        for found in errors(lines.join("\n"), Limits::default()) {
            prop_assert!(found.line > Some(0) && found.help.is_some(), "{:?}", found);
        }
    }
}
