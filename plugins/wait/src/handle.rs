//! The type `signal-handle`. The host ends its URL when it is deleted, so it needs no `delete`.

use std::time::Duration;

use mortise_sdk::{
    Failure, Finding, Json, Outcome, Request, ResourceType, Result, done, json, keep, signals,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// It keeps trying for five minutes or more, which outlasts a restart of the host.
const CURL: &str = "curl --fail --silent --show-error --globoff --connect-timeout 10 \
    --retry 150 --retry-delay 2 --retry-connrefused --request POST";

/// A signed, expiring URL to which machines send signals.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// How long the URL takes signals, such as `90m` or `30d`. A change renews the same URL.
    #[serde(default = "a_week")]
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    expires: String,
    /// Any value. A change gives a new URL, which has had no signals.
    #[serde(default, rename = "replace_on")]
    #[schemars(extend("x-effect" = "replace"))]
    _replace_on: Json,
}

fn a_week() -> String {
    "7d".into()
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// Whoever has it can signal.
    #[schemars(extend("x-secret" = true))]
    url: String,
    /// A command that signals success, and retries. Add `--data-binary JSON` to say more.
    #[schemars(extend("x-secret" = true))]
    curl: String,
}

pub const HANDLE: ResourceType<Config, Outputs> = ResourceType::new("signal-handle", create)
    .update(renew)
    .validate(validate)
    .examples(|| vec![json!({}), json!({ "expires": "1h30m" }), json!({ "replace_on": "v2" })]);

fn validate(request: &Request<Config>) -> Result<Vec<Finding>> {
    Ok(Vec::from_iter(lifetime(&request.config).err().map(|it| Finding::of("bad-duration", it))))
}

fn create(request: &Request<Config>) -> Outcome<Outputs> {
    let url = signals::issue(lifetime(&request.config)?)?;
    done((), Outputs { curl: format!("{CURL} {url}"), url })
}

fn renew(request: &Request<Config>) -> Outcome<Outputs> {
    signals::issue(lifetime(&request.config)?)?;
    keep(())
}

fn lifetime(Config { expires, .. }: &Config) -> Result<Duration> {
    let add = |total: u32, part: &str| {
        let (number, unit) = part.split_at_checked(part.len() - 1)?;
        let units = [("s", 1), ("m", 60), ("h", 60 * 60), ("d", 24 * 60 * 60)];
        let (_, seconds) = units.into_iter().find(|(name, _)| *name == unit)?;
        total.checked_add(number.parse::<u32>().ok()?.checked_mul(seconds)?)
    };
    match expires.split_inclusive(|c: char| !c.is_ascii_digit()).try_fold(0, add) {
        Some(seconds @ 1..) => Ok(Duration::from_secs(seconds.into())),
        _ => Err(Failure::invalid(format!("a URL cannot last for `{expires}`"))
            .hint(
                "write whole numbers with the units `s`, `m`, `h` and `d`, such as `90m` or `30d`",
            )
            .at("/expires")),
    }
}
