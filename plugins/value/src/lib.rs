//! The types `value` and `random-string`.

mod random;

use mortise_sdk::{Change, Diff, Effect, Json, Outcome, Request, ResourceType, Result, done, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Holds a value, so that several resources can share it.
#[derive(Deserialize, JsonSchema)]
struct Config {
    /// Anything.
    value: Json,
}

#[derive(Serialize, JsonSchema)]
struct Outputs {
    /// The same value.
    value: Json,
}

const VALUE: ResourceType<Config, Outputs> = ResourceType::new("value", hold)
    .update(hold)
    .diff(diff)
    .examples(|| vec![json!({ "value": "text" }), json!({ "value": { "ports": [80, 443] } })]);

fn hold(request: &Request<Config>) -> Outcome<Outputs> {
    done((), Outputs { value: request.config.value.clone() })
}

/// What the annotations would give, without the cost of building a schema.
fn diff(request: &Request<Json, Json>) -> Result<Diff> {
    if request.is_known("/value") && request.config["value"] == request.previous["value"] {
        return Ok(Diff::default());
    }
    let change = Change { property: "value".into(), effect: Effect::Update };
    Ok(Diff { changes: vec![change], unknown_outputs: vec!["value".into()] })
}

mortise_sdk::export! { name: "value", types: [VALUE, random::RANDOM_STRING] }

#[cfg(test)]
mod tests {
    use mortise_sdk::fake::Host;

    use super::*;

    #[test]
    fn a_new_value_is_an_update_in_place() {
        let mut value = Host::new(PLUGIN).object("value", json!({ "value": "012" }));
        value.up().unwrap();
        assert_eq!(value.outputs, json!({ "value": "012" }));
        assert_eq!(value.change(json!({ "value": [1] })), Ok(Some(Effect::Update)));
        assert_eq!(value.outputs, json!({ "value": [1] }));
        assert_eq!(value.change(json!({ "value": [1] })), Ok(None));
    }

    #[test]
    fn an_unknown_value_is_a_change_even_from_null() {
        let mut value = Host::new(PLUGIN).object("value", json!({ "value": null }));
        value.request.unknown = vec!["/value".into()];
        assert_eq!(value.diff(json!({ "value": null })).unwrap().unknown_outputs, ["value"]);
    }

    #[test]
    fn the_manifest_lists_only_create_and_update() {
        let described = &PLUGIN.manifest()["types"]["value"];
        assert_eq!(described["steps"], json!(["create", "update"]));
        assert_eq!(described["hooks"], json!([]));
    }
}
