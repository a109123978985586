//! A plugin that misbehaves as its config says: `do` names the mischief, and `during` the call.
//!
//! It uses the bare bindings, since an SDK would stand in its way.

mod fetch;
mod mischief;

use std::hint::black_box;

use exports::mortise::plugin::{lifecycle, migration, preflight};
use mortise::plugin::types::{Done, Failure, FailureKind, Outcome};
use serde_json::{Value as Json, json};

// As first released, so that the sandbox's tests show that such a plugin still works.
wit_bindgen::generate!({
    path: "../../releases/1/plugin.wit",
    inline: "
        package mortise:hostile;

        world hostile {
            include mortise:plugin/plugin@1.0.0;
            export mortise:plugin/preflight@1.0.0;
            export mortise:plugin/migration@1.0.0;
        }
    ",
    world: "mortise:hostile/hostile",
    generate_all,
});

/// `describe` has no config, so a test overwrites this in the component's bytes.
static DURING_DESCRIBE: &str = "describe does: nothing    ";

struct Hostile;

export!(Hostile);

fn parse(request: &str) -> Json {
    serde_json::from_str(request).expect("the request is JSON")
}

/// What the mischief revealed, or null if it is for another call.
fn act(call: &str, request: &str) -> Result<Json, Failure> {
    let request = parse(request);
    if request["config"]["during"].as_str().unwrap_or("create") != call {
        return Ok(Json::Null);
    }
    // The host must say what really went wrong, so the plugin's own account is a poor one.
    mischief::commit(&request).map_err(|message| Failure {
        kind: FailureKind::Transient,
        message,
        hint: None,
        property: None,
        detail: None,
        state: Some(json!("half made").to_string()),
    })
}

fn step(call: &str, request: &str) -> Outcome {
    let outputs = match act(call, request) {
        Ok(seen) if seen == "bad-json" => "{ not JSON".to_owned(),
        Ok(seen) if seen == "bad-outputs" => json!({ "count": "many" }).to_string(),
        Ok(seen) => json!({ "seen": seen }).to_string(),
        Err(failure) => return Outcome::Failed(failure),
    };
    Outcome::Done(Done { state: json!("made").to_string(), outputs: Some(outputs) })
}

fn findings(call: &str, request: &str) -> Result<String, Failure> {
    Ok(match act(call, request)? {
        Json::Null => "[]".to_owned(),
        seen => json!([{ "severity": "warning", "code": "seen", "message": seen.to_string() }])
            .to_string(),
    })
}

impl lifecycle::Guest for Hostile {
    fn describe() -> String {
        let (_, what) = black_box(DURING_DESCRIBE).split_once(':').expect("the marker is whole");
        mischief::commit(&json!({ "config": { "do": what.trim(), "text": "any" } }))
            .expect("the mischief worked");
        include_str!("manifest.json").to_owned()
    }

    fn validate(request: String) -> Result<String, Failure> {
        findings("validate", &request)
    }

    fn diff(request: String) -> Result<String, Failure> {
        act("diff", &request)?;
        let request = parse(&request);
        let changed = request["config"] != request["previous"];
        let change = changed.then(|| json!({ "property": "do", "effect": "replace" }));
        Ok(json!({ "changes": Vec::from_iter(change) }).to_string())
    }

    fn create(request: String) -> Outcome {
        step("create", &request)
    }

    fn configure(request: String) -> Outcome {
        step("configure", &request)
    }

    fn start(request: String) -> Outcome {
        step("start", &request)
    }

    fn stop(request: String) -> Outcome {
        step("stop", &request)
    }

    fn update(request: String) -> Outcome {
        step("update", &request)
    }

    fn delete(request: String) -> Outcome {
        step("delete", &request)
    }

    fn read(request: String) -> Result<Option<String>, Failure> {
        let seen = act("read", &request)?;
        let exists = !seen.is_null() || !parse(&request)["state"].is_null();
        Ok(exists.then(|| json!({ "state": "made", "outputs": { "seen": seen } }).to_string()))
    }
}

impl preflight::Guest for Hostile {
    fn preflight(request: String) -> Result<String, Failure> {
        findings("preflight", &request)
    }
}

impl migration::Guest for Hostile {
    fn migrate(request: String, from_version: String) -> Result<String, Failure> {
        Ok(json!({ "from": from_version, "seen": act("migrate", &request)? }).to_string())
    }
}
