//! A new case is a file or a folder under `hot/`, and its snapshot.

use std::path::Path;
use std::sync::Arc;

use mortise_formats::{Environments, Folder, Formats, Place, path_of_location};
use mortise_model::blueprint::{Kind, Reader};
use mortise_model::files::{Bundle, Files};
use mortise_model::{Diagnostic, Limits};
use proptest::prelude::*;

use crate::{computed, outline, seeded};

const SERVERS: &str = include_str!("hot/good/servers.yaml");
const FUNCTIONS: &str = include_str!("hot/good/functions.yaml");
const SOFTWARE: &str = include_str!("hot/good/software.yaml");

/// What it computes, what is wrong with it, and whether any of that is an error. A folder has a
/// `stack.yaml` and an `environment.yaml`.
fn read_case(path: &Path) -> (String, String, bool) {
    let (limits, mut environments) = (Limits::default(), Environments::default());
    let file = if path.is_dir() { &path.join("stack.yaml") } else { path };
    let folder = Folder::open(file.parent().unwrap(), &limits).unwrap();
    let name = "environment.yaml";
    if let Ok(content) = folder.read(name) {
        environments.add(name, Place::Inside(name.into()), &content, &limits).map(drop).unwrap();
    }
    let files = environments.over(Arc::new(folder));
    let entry = file.file_name().unwrap().to_str().unwrap();
    let (blueprint, mut found) = Formats::new(limits).read(entry, &*files, None);
    assert_eq!(blueprint.format, "hot");
    let lines = computed::blueprint(&blueprint, &mut found).join("\n");
    let lines = regex::Regex::new(r##""#!/bin/sh\\n# Applies.*?touch created\\n""##)
        .unwrap()
        .replace_all(&lines, "RUNNER");
    (lines.into(), outline::diagnostics(&found, &*files), found.iter().any(Diagnostic::is_error))
}

fn errors(text: String, limits: Limits) -> Vec<Diagnostic> {
    let (blueprint, mut found) =
        Formats::new(limits).read("0.yaml", &Bundle::from_iter([("0.yaml", text)]), None);
    computed::blueprint(&blueprint, &mut found);
    found.into_iter().filter(Diagnostic::is_error).collect()
}

#[test]
fn sound_templates_mean_what_they_do_in_heat() {
    insta::glob!("hot/good/*", |path| {
        let (lines, diagnostics, has_errors) = read_case(path);
        assert!(!has_errors, "{diagnostics}");
        insta::assert_snapshot!("good", format!("{lines}\n\n{diagnostics}"));
    });
}

#[test]
fn every_mistake_and_all_that_is_unsupported_has_a_place_and_a_fix() {
    insta::glob!("hot/bad/*", |path| insta::assert_snapshot!("bad", read_case(path).1));
}

#[test]
fn conditions_and_configs_that_double_or_go_too_deep_are_refused() {
    let config =
        "{type: OS::Heat::SoftwareConfig, properties: {config: {list_join: ['', [~, ~]]}}}";
    let config = config.replace('~', "{get_attr: [c@, config]}");
    for (section, levels, next, last) in [
        ("conditions", 24, "{or: [c@, c@]}", "true"),
        ("conditions", 300, "{not: c@}", "true"),
        ("resources", 24, &config, "{type: OS::Heat::SoftwareConfig}"),
    ] {
        let line = |at: usize| format!("  c{at}: {}\n", next.replace('@', &(at + 1).to_string()));
        let lines: String = (0..levels).map(line).collect();
        let text = format!("heat_template_version: rocky\n{section}:\n{lines}  c{levels}: {last}");
        let found = errors(text, Limits { alias_nodes: 500, nesting: 32, ..Limits::default() });
        assert!(
            !found.is_empty() && found.iter().all(|it| it.code == "limit-exceeded"),
            "{found:?}"
        );
    }
}

#[test]
fn a_file_that_was_sent_along_is_found_by_its_url() {
    let top = "heat_template_version: rocky\nresources: {inner: {type: 'file:///src/inner.yaml'}}";
    let inner = "heat_template_version: rocky\noutputs: {text: {value: {get_file: note.txt}}}";
    let files = Bundle::from_iter([
        ("top".to_owned(), top),
        (path_of_location("file:///src/inner.yaml"), inner),
        (path_of_location("file:///src/note.txt"), "a note"),
    ]);
    let (blueprint, found) = Formats::new(Limits::default()).read("top", &files, None);
    assert_eq!(found, []);
    let Kind::Module(inner) = &blueprint.resources["inner"].kind else { panic!("it is no module") };
    assert_eq!(inner.outputs["text"].value.constant().unwrap().as_str(), Some("a note"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_template_with_a_value_of_another_shape_gives_only_errors_with_a_place_and_a_fix(
        template in prop::sample::select(&[SERVERS, FUNCTIONS, SOFTWARE][..]),
        at in any::<prop::sample::Index>(),
        value in prop::sample::select(&[
            "", "[]", "{}", "7", "[[]]", "[{}]", "{get_param: []}", "{get_attr: [web]}",
            "{if: [false, [], {}]}", "{get_resource: web}", "{list_join: 3}", "{repeat: {}}",
        ][..]),
    ) {
        let mut lines: Vec<_> = template.lines().map(str::to_owned).collect();
        let line = at.get_mut(&mut lines);
        *line = format!("{}: {value}", line.split(": ").next().unwrap_or_default());
        for found in errors(lines.join("\n"), Limits::default()) {
            prop_assert!(found.line > Some(0) && found.help.is_some(), "{:?}", found);
        }
    }
}
