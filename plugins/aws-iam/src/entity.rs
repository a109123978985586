//! What a role and an instance profile have in common: a name, a path and tags.
//!
//! A name is unique in its account, so there can be no twin. But a name that the config states may
//! be somebody else's, so nothing is adopted or deleted by its name alone.

use mortise_aws_account::{elsewhere, tags};
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::Tags;
use mortise_sdk::{Diff, Effect, Failure, FailureKind, Finding, Json, Observed, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;
use crate::iam::{Call, items, text};

/// The note of IAM's own ID for it, which a successor of the same name does not share.
const UNIQUE_ID: &str = "id";

#[derive(Deserialize, JsonSchema)]
pub struct Naming {
    /// Its name in the account. By default, one that holds the deployment's and the resource's.
    #[schemars(extend("x-effect" = "replace"))]
    name: Option<String>,
    /// Where it is filed, such as `/shop/`.
    #[serde(default = "root")]
    #[schemars(extend("x-effect" = "replace"))]
    path: String,
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-public" = true))]
    tags: Tags,
}

fn root() -> String {
    "/".into()
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// Its name in the account.
    pub name: String,
    /// Its ARN.
    arn: String,
    /// IAM's unique ID for it.
    id: String,
}

/// Implemented by a type's config.
pub trait Entity: Sized {
    /// As in the names of IAM's actions and parameters.
    const NOUN: &'static str;
    const LONGEST_NAME: usize;

    fn naming(&self) -> &Naming;
}

/// A call such as `GetRole` or `TagInstanceProfile`.
pub fn call<T: Entity>(verb: &str, name: &str) -> Call {
    Call::new(format!("{verb}{}", T::NOUN)).with(&format!("{}Name", T::NOUN), name)
}

pub fn validate<T: Entity>(
    request: &Request<T>,
    others: impl IntoIterator<Item = Finding>,
) -> Result<Vec<Finding>> {
    if let Some(finding) = elsewhere(request) {
        return Ok(vec![finding]);
    }
    let Naming { name, path, tags } = request.config.naming();
    let mut findings = Vec::from_iter(others);
    findings.extend(name.as_ref().and_then(|name| bad_name(name, T::LONGEST_NAME, "/name")));
    if !path.starts_with('/') || !path.ends_with('/') {
        let finding = Finding::error("bad-name", format!("`{path}` is not an IAM path"));
        findings.push(finding.help("start and end it with `/`").at("/path"));
    }
    let faults = tags::faults(tags, &tags::defaults(&request.target)?, "/tags");
    findings.extend(faults.into_iter().map(|failure| Finding::of("bad-tag", failure)));
    Ok(findings)
}

pub fn bad_name(name: &str, longest: usize, place: &str) -> Option<Finding> {
    (!(1..=longest).contains(&name.len()) || !name.chars().all(fits_name)).then(|| {
        Finding::error("bad-name", format!("IAM takes no name like `{name}`"))
            .help(format!("use up to {longest} letters, digits and characters of `_+=,.@-`"))
            .at(place)
    })
}

/// The new one would be made beside the old one.
pub fn refine(request: &mortise_sdk::Request<Json, Json>, diff: &mut Diff) -> Result<()> {
    let name = &request.config["name"];
    let keeps_name = name.is_string() && *name == request.previous["name"];
    if keeps_name && diff.effect() == Some(Effect::Replace) && request.is_known("/path") {
        return Err(Failure::invalid("it cannot keep its name and change its path")
            .hint("change its name too, or let Mortise choose one")
            .at("/path"));
    }
    Ok(())
}

/// The one look also shows that the target's identity can reach IAM.
pub fn preflight<T: Entity>(request: &Request<T>) -> Result<Vec<Finding>> {
    let stated = request.config.naming().name.clone().filter(|_| request.is_known("/name"));
    let name = stated.unwrap_or_else(|| made_up_name(request));
    let Some(listed) = get::<T>(&name)? else { return Ok(Vec::new()) };
    let owner = tags_of(&listed).remove("mortise:deployment");
    let may_be_own = owner.is_some_and(|it| ["", it.as_str()].contains(&&*request.deployment));
    Ok(Vec::from_iter((!may_be_own).then(|| Finding::of("name-taken", taken(&name)))))
}

/// For `create`: makes it with the further parameters that `fill` adds, or finds what was made.
/// None means that IAM does not list it yet.
pub fn make<T: Entity>(
    request: &Request<T>,
    attempt: &mut Attempt,
    fill: impl FnOnce(Call) -> Call,
) -> Result<Option<Json>> {
    if attempt.state.id.is_some() {
        return find(request);
    }
    let name = name(request);
    let create = call::<T>("Create", &name).with("Path", &request.config.naming().path);
    let listed = match with_tags(fill(create), &wanted_tags(request)?).send() {
        Ok(_) => None,
        Err(failure) if failure.kind == FailureKind::Conflict => {
            let listed = get::<T>(&name)?.ok_or(failure)?;
            Some(Some(listed).filter(|it| is_own(request, it)).ok_or_else(|| taken(&name))?)
        }
        Err(failure) => return attempt.created(Err(failure)).map(|_| None),
    };
    attempt.created(Ok(name.clone()))?;
    listed.map_or_else(|| get::<T>(&name), |it| Ok(Some(it)))
}

pub fn find<T: Entity>(request: &Request<T>) -> Result<Option<Json>> {
    Ok(get::<T>(&name(request))?.filter(|it| request.import.is_some() || is_own(request, it)))
}

/// Records that IAM lists it, and puts its tags right.
pub fn settle<T: Entity>(
    request: &Request<T>,
    attempt: &mut Attempt,
    listed: &Json,
) -> Result<Outputs> {
    let outputs = outputs::<T>(listed);
    attempt.saw(&outputs.name);
    attempt.state.notes.insert(UNIQUE_ID.into(), outputs.id.clone());
    let (set, remove) = tags::changes(&tags_of(listed), &wanted_tags(request)?);
    if !remove.is_empty() {
        let add =
            |call: Call, (n, key): (u8, &String)| call.with(&format!("TagKeys.member.{n}"), key);
        (1..).zip(&remove).fold(call::<T>("Untag", &outputs.name), add).send()?;
    }
    if !set.is_empty() {
        with_tags(call::<T>("Tag", &outputs.name), &set).send()?;
    }
    Ok(outputs)
}

/// `empty` takes out of it whatever stops IAM from deleting it.
pub fn delete<T: Entity>(
    request: &Request<T>,
    attempt: &mut Attempt,
    empty: fn(&str, &Json) -> Result<()>,
) -> Result<Turn<Outputs>> {
    let Some(listed) = find(request)? else { return Ok(attempt.gone_unless_new()) };
    let name = outputs::<T>(&listed).name;
    attempt.saw(&name);
    empty(&name, &listed)?;
    call::<T>("Delete", &name).send_if_found()?;
    Ok(Turn::Gone)
}

/// For `read`: how its name, path and tags differ.
pub fn observe<T: Entity>(request: &Request<T>, listed: &Json) -> Result<Observed<Outputs, State>> {
    let (naming, outputs) = (request.config.naming(), outputs::<T>(listed));
    let name = outputs.name.clone();
    let mut state = State::of(&name);
    state.notes = request.state.as_ref().map(|it| it.notes.clone()).unwrap_or_default();
    state.notes.insert(UNIQUE_ID.into(), outputs.id.clone());
    let mut observed = Observed::new(state, outputs);
    if naming.name.as_ref().is_some_and(|stated| *stated != name) {
        observed.differs("name", name);
    }
    if listed["Path"] != *naming.path {
        observed.differs("path", listed["Path"].clone());
    }
    if let Some(tags) = tags::drift(request, &naming.tags, &tags_of(listed))? {
        observed.differs("tags", tags);
    }
    Ok(observed)
}

pub fn name<T: Entity>(request: &Request<T>) -> String {
    let recorded = request.state.as_ref().and_then(|state| state.id.as_ref());
    let known = request.import.as_ref().or(recorded).or(request.config.naming().name.as_ref());
    known.cloned().unwrap_or_else(|| made_up_name(request))
}

/// It ends in a part of the object's ID, so that a replacement does not collide with the old one.
fn made_up_name<T>(request: &Request<T>) -> String {
    let readable = format!("{}-{}", request.deployment, request.name);
    format!("{:.47}-{:.16}", readable.replace(|c| !fits_name(c), "-"), request.id)
}

fn fits_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_+=,.@-".contains(c)
}

fn get<T: Entity>(name: &str) -> Result<Option<Json>> {
    Ok(call::<T>("Get", name).send_if_found()?.map(|answer| answer[T::NOUN].clone()))
}

/// One that was imported, or whose tag was removed, is known by its unique ID.
fn is_own<T: Entity>(request: &Request<T>, listed: &Json) -> bool {
    let noted = request.state.as_ref().and_then(|state| state.notes.get(UNIQUE_ID));
    tags_of(listed).get(tags::ID) == Some(&request.id) || noted == Some(&outputs::<T>(listed).id)
}

fn taken(name: &str) -> Failure {
    Failure::invalid(format!("the name `{name}` is taken in this account"))
        .hint("choose another, leave the name out, or import what has it")
        .at("/name")
}

fn outputs<T: Entity>(listed: &Json) -> Outputs {
    let field = |name: &str| text(&listed[name]).to_owned();
    let [name, id] = ["Name", "Id"].map(|part| field(&format!("{}{part}", T::NOUN)));
    Outputs { name, arn: field("Arn"), id }
}

/// IAM takes fewer characters in a tag than EC2, and none of the brackets in `web[0]`.
fn wanted_tags<T: Entity>(request: &Request<T>) -> Result<Tags> {
    let own = &request.config.naming().tags;
    let (mut all, defaults) = (tags::wanted(request, own)?, tags::defaults(&request.target)?);
    for (key, value) in &mut all {
        if !own.contains_key(key) && !defaults.contains_key(key) {
            *value = value.replace(|c: char| !c.is_alphanumeric() && !"_.:/=+-@ ".contains(c), "_");
        }
    }
    Ok(all)
}

fn tags_of(listed: &Json) -> Tags {
    let pair = |tag: &Json| (text(&tag["Key"]).into(), text(&tag["Value"]).into());
    items(&listed["Tags"]).iter().map(pair).collect()
}

fn with_tags(call: Call, tags: &Tags) -> Call {
    (1..).zip(tags).fold(call, |call, (n, (key, value))| {
        let tag = format!("Tags.member.{n}");
        call.with(&format!("{tag}.Key"), key).with(&format!("{tag}.Value"), value)
    })
}
