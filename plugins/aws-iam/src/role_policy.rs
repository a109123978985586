//! An inline policy apart from its roles.
//!
//! It takes no tag, and writing one overwrites any other of its name. So it first records each
//! role that has none, and it changes and deletes the policy only in those.

use mortise_aws_account::elsewhere;
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::{Failure, Finding, Observed, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::entity::bad_name;
use crate::policy::{self, Document};

type Request = crate::Request<Policy>;

/// An inline policy in roles that are declared apart from it, or made elsewhere.
#[derive(Deserialize, JsonSchema)]
pub struct Policy {
    /// Its name within each role.
    #[schemars(extend("x-effect" = "replace"))]
    name: String,
    /// The `name` of each role.
    #[schemars(length(min = 1), extend("x-effect" = "update", "x-alters" = []))]
    roles: Vec<String>,
    /// What it allows and denies.
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    document: Document,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// Its name within each role.
    name: String,
}

pub const ROLE_POLICY: ResourceType<Policy, Outputs, State> =
    ResourceType::new("role-policy", |request| Attempt::run(request, |it| converge(request, it)))
        .update(|request| Attempt::run(request, |it| converge(request, it)))
        .delete(|request| Attempt::run(request, |it| delete(request, it)))
        .validate(validate)
        .read(read)
        .delete_first()
        .examples(|| {
            let documents = ["ec2:DescribeTags", "ec2:DescribeRegions"].map(policy::example);
            let roles = ["${{ role.name }}"];
            documents.map(|it| json!({ "name": "look", "roles": roles, "document": it })).into()
        });

fn validate(request: &Request) -> Result<Vec<Finding>> {
    if let Some(finding) = elsewhere(request) {
        return Ok(vec![finding]);
    }
    let Policy { name, roles, document } = &request.config;
    let mut findings = policy::findings(document, "/document");
    findings.extend(bad_name(name, 128, "/name"));
    for (n, role) in roles.iter().enumerate() {
        findings.extend(bad_name(role, 64, &format!("/roles/{n}")));
    }
    Ok(findings)
}

fn converge(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let Policy { name, roles, document } = &request.config;
    let new: Vec<_> = roles.iter().filter(|it| !attempt.state.notes.contains_key(*it)).collect();
    for role in &new {
        match policy::get(role, name)? {
            None => attempt.state.notes.insert((*role).clone(), String::new()),
            // It may be the one that this replaces.
            Some(_) if attempt.may_be_lag() => return Ok(Turn::Missing),
            Some(_) => {
                return Err(Failure::invalid(format!("`{role}` already has a policy `{name}`"))
                    .hint("choose another name, or remove that one in an `up` of its own")
                    .at("/name"));
            }
        };
    }
    if !new.is_empty() {
        return Ok(Turn::Wait("its turn".into()));
    }
    for role in roles {
        policy::put(role, name, document)?;
    }
    leave(name, &mut attempt.state, roles)?;
    attempt.saw(name);
    Ok(Turn::Done(Outputs { name: name.clone() }))
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    leave(&request.config.name, &mut attempt.state, &[]).map(|()| Turn::Gone)
}

/// Takes it out of each role on record but these.
fn leave(name: &str, state: &mut State, kept: &[String]) -> Result<()> {
    for role in state.notes.clone().into_keys().filter(|role| !kept.contains(role)) {
        policy::delete(&role, name)?;
        state.notes.remove(&role);
    }
    Ok(())
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Policy { name, roles, document } = &request.config;
    let mut state = State::of(name);
    state.notes = request.state.as_ref().map(|it| it.notes.clone()).unwrap_or_default();
    let mut found = Vec::new();
    for role in roles {
        if state.notes.contains_key(role) || request.import.as_ref() == Some(name) {
            found.extend(policy::get(role, name)?.map(|actual| (role.as_str(), actual)));
        }
    }
    if found.is_empty() {
        return Ok(None);
    }
    state.notes.extend(found.iter().map(|(role, _)| ((*role).to_owned(), String::new())));
    let mut observed = Observed::new(state, Outputs { name: name.clone() });
    if found.len() < roles.len() {
        observed.differs("roles", found.iter().map(|it| it.0).collect::<Vec<_>>());
    }
    if let Some((_, actual)) = found.into_iter().find(|it| !policy::is_same(document, &it.1)) {
        observed.differs("document", actual);
    }
    Ok(Some(observed))
}
