use mortise_sdk::json;

use crate::widget::widget;

#[test]
fn validate_gets_a_typed_config_whatever_is_unknown() {
    let parts = json!({ "a/b": [null, { "colour": null, "count": null }], "c": null });
    let mut widget = widget(json!({ "name": "", "power": null, "parts": parts }));
    widget.request.unknown =
        ["/power", "/parts/a~1b/0", "/parts/a~1b/1/colour", "/parts/a~1b/1/count", "/parts/c"]
            .map(Into::into)
            .into();
    assert_eq!(widget.validate().unwrap()[0].code, "no-name");
}

#[test]
fn a_finding_about_a_stand_in_is_dropped() {
    for (config, unknown) in [(json!({ "name": null }), "/name"), (json!(null), "")] {
        let mut widget = widget(config);
        widget.request.unknown = vec![unknown.into()];
        assert_eq!(widget.validate(), Ok(Vec::new()));
    }
}
