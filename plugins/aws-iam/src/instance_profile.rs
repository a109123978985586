//! An instance profile.

use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::{Finding, Json, Observed, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::entity::{self, Entity, Naming, Outputs, bad_name};
use crate::iam::{items, text};

type Request = crate::Request<Profile>;

/// Gives a role to the instances that name it in `aws.instance_profile`.
#[derive(Deserialize, JsonSchema)]
pub struct Profile {
    #[serde(flatten)]
    naming: Naming,
    /// The `name` of the role.
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    role: Option<String>,
}

impl Entity for Profile {
    const NOUN: &'static str = "InstanceProfile";
    const LONGEST_NAME: usize = 128;

    fn naming(&self) -> &Naming {
        &self.naming
    }
}

pub const INSTANCE_PROFILE: ResourceType<Profile, Outputs, State> =
    ResourceType::new("instance-profile", |request| {
        Attempt::run(request, |it| create(request, it))
    })
    .update(|request| Attempt::run(request, |it| update(request, it)))
    .delete(|request| Attempt::run(request, |it| entity::delete(request, it, empty)))
    .validate(validate)
    .refine(entity::refine)
    .preflight(entity::preflight)
    .read(read)
    .examples(|| vec![json!({ "role": "${{ role.name }}" }), json!({})]);

fn validate(request: &Request) -> Result<Vec<Finding>> {
    let role = request.config.role.as_ref();
    entity::validate(request, role.and_then(|name| bad_name(name, 64, "/role")))
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    match entity::make(request, attempt, |call| call)? {
        Some(listed) => converge(request, attempt, &listed),
        None => attempt.not_listed_yet(),
    }
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let listed = entity::find(request)?.ok_or_else(|| attempt.vanished())?;
    converge(request, attempt, &listed)
}

fn empty(name: &str, listed: &Json) -> Result<()> {
    let Some(role) = role_in(listed) else { return Ok(()) };
    let remove = entity::call::<Profile>("RemoveRoleFrom", name).with("RoleName", role);
    remove.send_if_found().map(drop)
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(listed) = entity::find(request)? else { return Ok(None) };
    let mut observed = entity::observe(request, &listed)?;
    if role_in(&listed) != request.config.role.as_deref() {
        observed.differs("role", role_in(&listed));
    }
    Ok(Some(observed))
}

/// A profile holds one role, so the old one leaves first.
fn converge(request: &Request, attempt: &mut Attempt, listed: &Json) -> Result<Turn<Outputs>> {
    let (outputs, wanted) = (entity::settle(request, attempt, listed)?, &request.config.role);
    if role_in(listed) != wanted.as_deref() {
        empty(&outputs.name, listed)?;
        if let Some(role) = wanted {
            let add = entity::call::<Profile>("AddRoleTo", &outputs.name).with("RoleName", role);
            match add.send() {
                // It holds one already, which IAM does not list yet.
                Err(it) if it.message.ends_with("(LimitExceeded)") && attempt.may_be_lag() => {
                    return Ok(Turn::Missing);
                }
                added => added.map_err(|failure| failure.at("/role"))?,
            };
        }
    }
    Ok(Turn::Done(outputs))
}

fn role_in(listed: &Json) -> Option<&str> {
    items(&listed["Roles"]).first().map(|role| text(&role["RoleName"]))
}
