//! A role, with the policies that its config gives it.
//!
//! It notes each of those, and leaves any other alone: that may be a `role-policy`.

use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::{Failure, FailureKind, Finding, Json, Observed, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::entity::{self, Entity, Naming, Outputs, bad_name};
use crate::iam::{Call, text};
use crate::policy::{self, Document};

type Request = crate::Request<Role>;

/// How the notes of its policies start.
const INLINE: &str = "inline:";
const MANAGED: &str = "managed:";

/// An IAM role.
#[derive(Deserialize, JsonSchema)]
pub struct Role {
    #[serde(flatten)]
    naming: Naming,
    /// The policy that says who may assume it.
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    trust: Document,
    /// Its inline policies.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "default" = []))]
    policies: Vec<Inline>,
    /// The ARNs of managed policies to attach.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    managed_policies: Vec<String>,
    /// The ARN of the managed policy that caps its rights.
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    boundary: Option<String>,
    /// What it is for.
    #[serde(default)]
    #[schemars(length(max = 1000), extend("x-effect" = "update", "x-alters" = []))]
    description: String,
    /// How long a session may last.
    #[serde(default = "an_hour")]
    #[schemars(range(min = 3600, max = 43200), extend("x-effect" = "update", "x-alters" = []))]
    session_seconds: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Inline {
    /// Its name within the role.
    name: String,
    /// What it allows and denies.
    document: Document,
}

fn an_hour() -> u32 {
    3600
}

impl Entity for Role {
    const NOUN: &'static str = "Role";
    const LONGEST_NAME: usize = 64;

    fn naming(&self) -> &Naming {
        &self.naming
    }
}

pub const ROLE: ResourceType<Role, Outputs, State> =
    ResourceType::new("role", |request| Attempt::run(request, |it| create(request, it)))
        .update(|request| Attempt::run(request, |it| update(request, it)))
        .delete(|request| Attempt::run(request, |it| entity::delete(request, it, empty)))
        .validate(validate)
        .refine(entity::refine)
        .preflight(preflight)
        .read(read)
        .examples(examples);

fn examples() -> Vec<Json> {
    let trust = json!({ "Version": "2012-10-17", "Statement": [{
        "Effect": "Allow",
        "Principal": { "Service": "ec2.amazonaws.com" },
        "Action": "sts:AssumeRole",
    }]});
    let policies = json!([{ "name": "tags", "document": policy::example("ec2:DescribeTags") }]);
    vec![
        json!({ "trust": trust }),
        json!({ "trust": trust, "policies": policies, "tags": { "tier": "web" } }),
        json!({ "trust": trust, "description": "The shop", "session_seconds": 7200 }),
    ]
}

fn validate(request: &Request) -> Result<Vec<Finding>> {
    let role = &request.config;
    let mut findings = policy::findings(&role.trust, "/trust");
    for (n, Inline { name, document }) in role.policies.iter().enumerate() {
        let place = format!("/policies/{n}/name");
        findings.extend(bad_name(name, 128, &place));
        findings.extend(policy::findings(document, &format!("/policies/{n}/document")));
        if role.policies[..n].iter().any(|earlier| earlier.name == *name) {
            let finding = Finding::error("duplicate-key", format!("two policies are `{name}`"));
            findings.push(finding.help("rename one of them").at(place));
        }
    }
    for (place, arn) in arns(role).filter(|(_, arn)| !arn.starts_with("arn:")) {
        let finding = Finding::error("bad-id", format!("`{arn}` is not the ARN of a policy"));
        findings.push(finding.help("write one like `arn:aws:iam::aws:policy/NAME`").at(place));
    }
    entity::validate(request, findings)
}

fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let mut findings = entity::preflight(request)?;
    for (place, arn) in arns(&request.config).filter(|(place, _)| request.is_known(place)) {
        match Call::new("GetPolicy").with("PolicyArn", arn).send_if_found() {
            Ok(None) => findings.push(
                Finding::error("no-policy", format!("there is no managed policy `{arn}`"))
                    .help("check its name and path, and the partition and account in its ARN")
                    .at(place),
            ),
            // Attaching a policy needs no right to read it.
            Err(failure) if failure.kind != FailureKind::Denied => return Err(failure),
            _ => {}
        }
    }
    Ok(findings)
}

/// The managed policies that it names, each with its place.
fn arns(role: &Role) -> impl Iterator<Item = (String, &String)> {
    let attached = role.managed_policies.iter().enumerate();
    let attached = attached.map(|(n, arn)| (format!("/managed_policies/{n}"), arn));
    attached.chain(role.boundary.iter().map(|arn| ("/boundary".into(), arn)))
}

/// An account may allow only roles that have a boundary from the start.
fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let role = &request.config;
    let made = entity::make(request, attempt, |call| {
        let call = with_settings(call, role);
        let call = call.with("AssumeRolePolicyDocument", &json!(role.trust).to_string());
        role.boundary.iter().fold(call, |call, arn| call.with("PermissionsBoundary", arn))
    });
    match made.map_err(|failure| at_if_malformed(failure, "/trust"))? {
        Some(listed) => converge(request, attempt, &listed),
        None => attempt.not_listed_yet(),
    }
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let listed = entity::find(request)?.ok_or_else(|| attempt.vanished())?;
    converge(request, attempt, &listed)
}

fn empty(name: &str, _: &Json) -> Result<()> {
    for inline in on("ListRolePolicies", name).list("PolicyNames")? {
        policy::delete(name, text(&inline))?;
    }
    attached(name)?.iter().try_for_each(|arn| detach(name, arn))
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(listed) = entity::find(request)? else { return Ok(None) };
    let (role, name) = (&request.config, &entity::name(request));
    let mut observed = entity::observe(request, &listed)?;
    for (property, actual) in differences(role, &listed)? {
        observed.differs(property, actual);
    }
    let mut policies = Vec::new();
    for wanted in &role.policies {
        policies.extend(policy::get(name, &wanted.name)?.map(|actual| {
            let is_same = policy::is_same(&wanted.document, &actual);
            (is_same, json!({ "name": wanted.name, "document": actual }))
        }));
    }
    if policies.iter().filter(|(is_same, _)| *is_same).count() < role.policies.len() {
        observed.differs("policies", policies.into_iter().map(|it| it.1).collect::<Json>());
    }
    if !role.managed_policies.is_empty() {
        let attached = attached(name)?;
        if role.managed_policies.iter().any(|arn| !attached.contains(arn)) {
            observed.differs("managed_policies", attached);
        }
    }
    Ok(Some(observed))
}

fn differences(role: &Role, listed: &Json) -> Result<Vec<(&'static str, Json)>> {
    let trust = policy::decode(&listed["AssumeRolePolicyDocument"])?;
    let boundary = listed["PermissionsBoundary"]["PermissionsBoundaryArn"].as_str();
    let description = text(&listed["Description"]);
    let seconds = text(&listed["MaxSessionDuration"]).parse().unwrap_or(an_hour());
    let all = [
        ("boundary", boundary == role.boundary.as_deref(), boundary.into()),
        ("trust", policy::is_same(&role.trust, &trust), trust),
        ("description", description == role.description, description.into()),
        ("session_seconds", seconds == role.session_seconds, seconds.into()),
    ];
    Ok(all.into_iter().filter(|it| !it.1).map(|(name, _, actual)| (name, actual)).collect())
}

fn converge(request: &Request, attempt: &mut Attempt, listed: &Json) -> Result<Turn<Outputs>> {
    let (role, outputs) = (&request.config, entity::settle(request, attempt, listed)?);
    let name = &outputs.name;
    for (property, _) in differences(role, listed)? {
        let call = match (property, &role.boundary) {
            ("boundary", None) => on("DeleteRolePermissionsBoundary", name),
            ("boundary", Some(arn)) => {
                on("PutRolePermissionsBoundary", name).with("PermissionsBoundary", arn)
            }
            ("trust", _) => on("UpdateAssumeRolePolicy", name)
                .with("PolicyDocument", &json!(role.trust).to_string()),
            _ => with_settings(on("UpdateRole", name), role),
        };
        call.send().map_err(|failure| at_if_malformed(failure, "/trust"))?;
    }
    set_policies(role, name, &mut attempt.state)?;
    Ok(Turn::Done(outputs))
}

/// Adds before it removes, so that what both configs allow is never denied.
fn set_policies(role: &Role, name: &str, state: &mut State) -> Result<()> {
    let inline = role.policies.iter().map(|it| format!("{INLINE}{}", it.name));
    let managed = role.managed_policies.iter().map(|arn| format!("{MANAGED}{arn}"));
    let wanted: Vec<_> = inline.chain(managed).collect();
    state.notes.extend(wanted.iter().map(|note| (note.clone(), String::new())));
    for (n, it) in role.policies.iter().enumerate() {
        let put = policy::put(name, &it.name, &it.document);
        put.map_err(|failure| failure.at(format!("/policies/{n}/document")))?;
    }
    for (n, arn) in role.managed_policies.iter().enumerate() {
        let attach = on("AttachRolePolicy", name).with("PolicyArn", arn).send();
        attach.map_err(|failure| failure.at(format!("/managed_policies/{n}")))?;
    }
    for note in state.notes.clone().into_keys().filter(|note| !wanted.contains(note)) {
        match (note.strip_prefix(INLINE), note.strip_prefix(MANAGED)) {
            (Some(inline), _) => policy::delete(name, inline)?,
            (_, Some(arn)) => detach(name, arn)?,
            _ => continue,
        }
        state.notes.remove(&note);
    }
    Ok(())
}

fn attached(name: &str) -> Result<Vec<String>> {
    let policies = on("ListAttachedRolePolicies", name).list("AttachedPolicies")?;
    Ok(policies.iter().map(|it| text(&it["PolicyArn"]).into()).collect())
}

fn detach(name: &str, arn: &str) -> Result<()> {
    on("DetachRolePolicy", name).with("PolicyArn", arn).send_if_found().map(drop)
}

fn on(action: &str, name: &str) -> Call {
    Call::new(action).with("RoleName", name)
}

fn with_settings(call: Call, role: &Role) -> Call {
    let seconds = role.session_seconds.to_string();
    call.with("Description", &role.description).with("MaxSessionDuration", &seconds)
}

fn at_if_malformed(failure: Failure, place: &str) -> Failure {
    if failure.message.ends_with("(MalformedPolicyDocument)") { failure.at(place) } else { failure }
}
