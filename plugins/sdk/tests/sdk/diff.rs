use mortise_sdk::fake::Host;
use mortise_sdk::{Diff, Effect, Json, json};

use crate::widget::{PLUGIN, plain, widget};

fn with(property: &str, value: Json) -> Json {
    let mut config = plain();
    config[property] = value;
    config
}

fn changed(diff: &Diff) -> Vec<(&str, Effect)> {
    diff.changes.iter().map(|change| (change.property.as_str(), change.effect)).collect()
}

#[test]
fn a_change_has_its_propertys_effect_and_unknown_outputs() {
    let diff = widget(plain()).diff(with("power", json!(1))).unwrap();
    assert_eq!(changed(&diff), [("power", Effect::Restart)]);
    assert_eq!(diff.unknown_outputs, ["url"]);
}

#[test]
fn with_no_annotation_a_change_is_an_update_that_may_alter_every_output() {
    let diff = widget(plain()).diff(with("parts", json!({ "a": [] }))).unwrap();
    assert_eq!(changed(&diff), [("parts", Effect::Update)]);
    assert_eq!(diff.unknown_outputs, ["id", "url"]);
}

#[test]
fn a_type_with_no_update_step_is_replaced() {
    let diff = Host::new(PLUGIN).object("bell", json!({})).diff(json!({ "tone": "low" })).unwrap();
    assert_eq!(changed(&diff), [("tone", Effect::Replace)]);
}

#[test]
fn stating_a_default_or_reordering_is_no_change() {
    let same = json!({ "power": 0, "parts": {}, "manual": "./docs/", "name": "a" });
    assert_eq!(widget(plain()).diff(same), Ok(Diff::default()));
}

#[test]
fn an_unknown_value_counts_as_changed() {
    let config = with("parts", json!({ "a": null }));
    let mut widget = widget(config.clone());
    widget.request.unknown = vec!["/parts/a".into()];
    assert_eq!(changed(&widget.diff(config).unwrap()), [("parts", Effect::Update)]);
}

#[test]
fn a_changed_file_changes_the_property_that_leads_to_it() {
    for file in ["docs/a/b.md", "included-by-docs.md"] {
        let mut widget = widget(plain());
        widget.request.changed_files = vec![file.into()];
        assert_eq!(changed(&widget.diff(plain()).unwrap()), [("manual", Effect::Update)], "{file}");
    }
}

#[test]
fn a_map_has_the_greatest_effect_of_the_parts_that_change() {
    for (case, effect) in [
        (json!({ "label": "new" }), Effect::Update),
        (json!({ "label": "new", "metal": "tin" }), Effect::Replace),
    ] {
        let diff = widget(plain()).diff(with("case", case)).unwrap();
        assert_eq!(changed(&diff), [("case", effect)]);
    }
}
