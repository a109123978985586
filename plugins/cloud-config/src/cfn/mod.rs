//! The type `cfn-user-data`: user data from which `cfn-init` and `cfn-signal` learn of their stack.
//!
//! It has Heat's layout, which is all that heat-cfntools needs. AWS's tools know only of AWS, so
//! `tools.py` stands in for it on the machine. Nothing needs to be listening when they run.

mod init;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use mortise_sdk::{
    Failure, Finding, Json, Outcome, Request, ResourceType, Result, done, json, log,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kind::Kind;
use crate::mime::{self, Encoding};
use crate::part::Part;
use crate::steps::Outputs;
use crate::user_data::usual_limit;

/// User data that carries a stack's metadata and signal URLs to `cfn-init` and `cfn-signal`.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The machine's name in its template.
    resource: String,
    /// The template's own user data: a script, a cloud-config or a multipart message.
    user_data: Option<String>,
    /// The metadata that the machine may read, by resource.
    #[serde(default)]
    #[schemars(extend("default" = {}))]
    metadata: BTreeMap<String, Json>,
    /// Where `cfn-signal --resource` sends, by resource.
    #[serde(default)]
    #[schemars(extend("default" = {}))]
    signals: BTreeMap<String, Option<Receiver>>,
    /// The `endpoint` of a `stack-key`, at which heat-cfntools asks for other metadata.
    endpoint: Option<String>,
    /// The most bytes that the provider takes. By default, what the target's does, or 16,384.
    #[schemars(range(min = 1))]
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Receiver {
    /// The `url` of a `signal-handle`.
    url: String,
    /// Whether a signal goes under the instance's ID, whatever `--id` says.
    #[serde(default)]
    as_instance: bool,
}

pub const CFN_USER_DATA: ResourceType<Config, Outputs> =
    ResourceType::new("cfn-user-data", build).update(build).validate(validate).examples(examples);

fn examples() -> Vec<Json> {
    let init = json!({ "config": { "packages": { "apt": { "nginx": [] } } } });
    vec![
        json!({ "resource": "Web" }),
        json!({
            "resource": "Web",
            "user_data": "#!/bin/sh\n/opt/aws/bin/cfn-init\n",
            "metadata": { "Web": { init::KEY: init } },
        }),
    ]
}

fn validate(request: &Request<Config>) -> Result<Vec<Finding>> {
    let metadata = request.config.metadata.iter();
    let mut findings: Vec<_> = metadata.flat_map(|(name, it)| init::findings(name, it)).collect();
    findings.extend(mortise_lint::user_data(request, request.config.user_data.as_deref()));
    if let Err(failure) = pack(request)
        && request.is_known("/limit")
    {
        findings.push(Finding::of("user-data-too-large", failure));
    }
    Ok(findings)
}

fn build(request: &Request<Config>) -> Outcome<Outputs> {
    let user_data = pack(request)?;
    log(format!("{} bytes", user_data.len()));
    done((), Outputs { user_data })
}

fn pack(Request { config, target, .. }: &Request<Config>) -> Result<String> {
    let limit = config.limit.unwrap_or_else(|| usual_limit(target));
    let user_data = mime::fitted(&parts(config), Encoding::Readable, limit);
    if user_data.len() > limit {
        let message = format!(
            "the user data and metadata of `{}` have {} bytes even compressed, and the limit is {limit}",
            config.resource,
            user_data.len()
        );
        let hint = "have `cfn-init` fetch its largest files, with `source` in place of `content`";
        return Err(Failure::invalid(message).hint(hint).at("/metadata"));
    }
    Ok(user_data)
}

fn parts(config: &Config) -> Vec<Part> {
    let mut others = config.metadata.clone();
    let own = others.remove(&config.resource).filter(|it| !it.is_null()).unwrap_or(json!({}));
    let stack = json!({ "resource": config.resource, "others": others, "signals": config.signals });
    let mut files = vec![
        ("cfn-init-data", own.to_string()),
        ("stack.json", stack.to_string()),
        ("tools.py", include_str!("tools.py").to_owned()),
    ];
    files.extend(config.endpoint.as_deref().and_then(server_files).into_iter().flatten());

    let raw = |name: &str, kind: &str, content| Part::raw(name, Kind::Raw(kind.into()), content);
    let handler = raw("part-handler.py", "text/part-handler", include_str!("handler.py").into());
    let files = files.into_iter().map(|(name, content)| raw(name, "text/x-cfninitdata", content));
    let own = config.user_data.iter().filter(|it| !it.is_empty());
    let own = own.map(|text| Part::raw("cfn-userdata", Kind::of(text), text.clone()));
    [handler].into_iter().chain(files).chain(own).collect()
}

/// heat-cfntools takes the port from one file and the host from another, and has no TLS.
fn server_files(endpoint: &str) -> Option<[(&'static str, String); 2]> {
    let authority = endpoint.strip_prefix("http://")?.split('/').next()?;
    let with_port = authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
    let (host, port) = with_port.unwrap_or((authority, "80"));
    let boto =
        format!("[Boto]\nis_secure = 0\ncfn_region_name = heat\ncfn_region_endpoint = {host}\n");
    Some([("cfn-metadata-server", format!("http://{host}:{port}")), ("cfn-boto-cfg", boto)])
}
