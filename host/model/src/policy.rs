//! What a blueprint may say under `policies`. `docs/health.md` describes each key.

use serde_json::json;

use crate::Json;

/// A policy has exactly one of these keys, which says what it does.
pub const KINDS: [&str; 3] = ["heal", "scale", "drift"];

/// What is sampled on every machine.
pub const VITALS: [&str; 4] = ["cpu", "load", "memory", "disk"];

/// The JSON Schema of a policy of one of the [`KINDS`].
pub fn schema(kind: &str) -> Json {
    let text = |about: &str| json!({ "type": "string", "minLength": 1, "description": about });
    let number = |about: &str| json!({ "type": "number", "description": about });
    let whole = |least: u32, about: &str| json!({ "type": "integer", "minimum": least, "maximum": 100_000, "description": about });
    let shared = json!({
        "every": text("How often it looks, such as `10s`."),
        "threshold": whole(1, "How many looks in a row must agree before it acts."),
        "cooldown": text("How long it waits after a run of its own."),
        "budget": whole(1, "How many runs it may start in the time `per`."),
        "per": text("The time that `budget` is for."),
    });
    let (own, required): (_, &[&str]) = match kind {
        "heal" => (
            json!({ "heal": {
                "type": "array",
                "items": { "type": "string" },
                "minItems": 1,
                "description": "The resources, groups or modules to keep up.",
            } }),
            &[],
        ),
        "scale" => (
            json!({
                "scale": text("The input to set, which is a whole number."),
                "min": whole(0, "The least that it may be."),
                "max": whole(1, "The most that it may be."),
                "step": whole(1, "How much one run adds or takes away."),
                "metric": text("Such as `cpu`, or one that a plugin reports."),
                "of": text("The resource, group or module over which the metric is averaged."),
                "above": number("It grows while the average is above this."),
                "below": number("It shrinks while the average is below this."),
                "webhook": text("The secret that a caller signs with."),
            }),
            &["min", "max"],
        ),
        _ => (json!({ "drift": { "enum": ["report", "repair"] } }), &[]),
    };
    let properties: Json = [own, shared]
        .into_iter()
        .flat_map(|it| it.as_object().cloned().unwrap_or_default())
        .collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": ([&[kind], required].concat()),
        "additionalProperties": false,
    })
}
