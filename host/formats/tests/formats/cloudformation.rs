//! A new case is a file or a folder under `cloudformation/`, and its snapshot.

use std::path::Path;

use mortise_formats::{Folder, Formats, read_inputs};
use mortise_model::blueprint::Reader;
use mortise_model::files::Bundle;
use mortise_model::{Diagnostic, Limits};
use proptest::prelude::*;
use serde_json::json;

use crate::{computed, outline, seeded};

const MACHINES: &str = include_str!("cloudformation/good/machines.yaml");
const FUNCTIONS: &str = include_str!("cloudformation/good/functions.yaml");

/// What it computes, what is wrong with it, and whether any of that is an error.
fn read_case(path: &Path) -> (String, String, bool) {
    let file = if path.is_dir() { &path.join("stack.yaml") } else { path };
    let folder = Folder::open(file.parent().unwrap(), &Limits::default()).unwrap();
    let entry = file.file_name().unwrap().to_str().unwrap();
    let (blueprint, mut found) = Formats::new(Limits::default()).read(entry, &folder, None);
    assert_eq!(blueprint.format, "cloudformation");
    let lines = computed::blueprint(&blueprint, &mut found).join("\n");
    (lines, outline::diagnostics(&found, &folder), found.iter().any(Diagnostic::is_error))
}

fn errors(text: String) -> Vec<Diagnostic> {
    let files = Bundle::from_iter([("0.yaml", text)]);
    let (blueprint, mut found) = Formats::new(Limits::default()).read("0.yaml", &files, None);
    computed::blueprint(&blueprint, &mut found);
    found.into_iter().filter(Diagnostic::is_error).collect()
}

#[test]
fn sound_templates_mean_what_they_do_in_aws() {
    insta::glob!("cloudformation/good/*", |path| {
        let (lines, diagnostics, has_errors) = read_case(path);
        assert!(!has_errors, "{diagnostics}");
        insta::assert_snapshot!("good", format!("{lines}\n\n{diagnostics}"));
    });
}

#[test]
fn every_mistake_and_all_that_is_unsupported_has_a_place_and_a_fix() {
    insta::glob!("cloudformation/bad/*", |path| insta::assert_snapshot!("bad", read_case(path).1));
}

#[test]
fn conditions_that_double_or_go_too_deep_are_refused() {
    for (levels, next) in
        [(24, "!Or [!Condition C@, !Condition C@]"), (300, "!Not [!Condition C@]")]
    {
        let line = |at: usize| format!("  C{at}: {}\n", next.replace('@', &(at + 1).to_string()));
        let conditions: String = (0..levels).map(line).collect();
        let text = format!("Resources: {{}}\nConditions:\n{conditions}  C{levels}: true");
        let limits = Limits { alias_nodes: 2000, ..Limits::default() };
        let found = Formats::new(limits).read("0", &Bundle::from_iter([("0", text)]), None).1;
        assert!(
            !found.is_empty() && found.iter().all(|it| it.code == "limit-exceeded"),
            "{found:?}"
        );
    }
}

#[test]
fn each_form_of_parameter_file_gives_the_same_inputs() {
    for content in [
        r#"[{"ParameterKey": "Name", "ParameterValue": "a=b", "UsePreviousValue": false}]"#,
        "- ParameterKey: Name\n  ParameterValue: a=b",
        r#"["Name=a=b"]"#,
        r#"{"Parameters": {"Name": "a=b"}}"#,
        r#"{"Name": "a=b"}"#,
    ] {
        let given = read_inputs("in", content.as_bytes(), &Limits::default()).unwrap();
        let given: Vec<_> = given.iter().map(|(name, it)| (name.as_str(), &it.value)).collect();
        assert_eq!(given, [("Name", &json!("a=b"))], "{content}");
    }
}

#[test]
fn what_a_parameter_file_cannot_mean_is_refused() {
    for (content, code) in [
        (r#"[{"ParameterKey": "Name", "UsePreviousValue": true}]"#, "unsupported"),
        (r#"[{"ParameterKey": "Name"}]"#, "missing-key"),
        (r#"[{"ParameterKey": "Name", "ParameterValu": "a"}]"#, "unknown-key"),
        (r#"["Name=a", "Name=b"]"#, "duplicate-key"),
        (r#"{"Parameters": {}, "StackPolicy": {}}"#, "unsupported"),
    ] {
        let found = read_inputs("in", content.as_bytes(), &Limits::default()).err().unwrap();
        assert_eq!(found.iter().map(|it| &*it.code).collect::<Vec<_>>(), [code], "{content}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_template_with_a_value_of_another_shape_gives_only_errors_with_a_place_and_a_fix(
        template in prop::sample::select(&[MACHINES, FUNCTIONS][..]),
        at in any::<prop::sample::Index>(),
        value in prop::sample::select(&[
            "", "[]", "{}", "7", "[[]]", "[{}]", "!Ref AWS::NoValue", "!Sub '${'", "!GetAtt []",
            "!If [Large, [], {}]", "!Ref Web", "{Fn::Join: 3}",
        ][..]),
    ) {
        let mut lines: Vec<_> = template.lines().map(str::to_owned).collect();
        let line = at.get_mut(&mut lines);
        *line = format!("{}: {value}", line.split(": ").next().unwrap_or_default());
        for found in errors(lines.join("\n")) {
            prop_assert!(found.line > Some(0) && found.help.is_some(), "{:?}", found);
        }
    }
}
