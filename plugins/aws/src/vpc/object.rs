//! The steps of an object that is tagged as it is made, and so can be found after a crash.

use aws_sdk_ec2::types::{Filter, Tag};
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::Tags;
use mortise_sdk::{Failure, Finding, Observed, ResourceType, Result};

use super::{Differences, Request, permission};
use crate::config::bad_tags;
use crate::ec2::{lists, required, tagging};

/// Implemented by a type's config.
pub trait Object: Sized {
    /// The object as EC2 lists it.
    type Listed;
    type Outputs;
    const ID_FILTER: &'static str;

    fn tags(&self) -> &Tags;
    fn findings(&self) -> Vec<Finding>;
    fn list(selector: Filter) -> Result<Vec<Self::Listed>>;
    fn sight(listed: &Self::Listed) -> Sight<'_>;
    fn outputs(id: String, listed: &Self::Listed) -> Self::Outputs;
    /// Other than in its tags.
    fn differences(&self, listed: &Self::Listed) -> Differences;
    /// The dry run of `make`.
    fn rehearse(request: &Request<Self>) -> Result<Option<Finding>>;
    /// Gives the new ID.
    fn make(request: &Request<Self>) -> Result<Option<String>>;
    fn remove(id: &str) -> Result<()>;

    /// Changes what can change in place, and says whether that alters its outputs.
    fn adjust(&self, _id: &str, _listed: &Self::Listed) -> Result<bool> {
        Ok(false)
    }
}

pub struct Sight<'a> {
    pub id: Option<&'a str>,
    pub tags: &'a [Tag],
    pub phase: Phase<'a>,
}

#[derive(PartialEq)]
pub enum Phase<'a> {
    Pending,
    Ready,
    Leaving,
    /// It is only listed for a while longer. EC2 may say why it ended.
    Ended(Option<&'a str>),
}

pub const fn resource_type<T: Object>(name: &'static str) -> ResourceType<T, T::Outputs, State> {
    ResourceType::new(name, |request| Attempt::run(request, |it| create::<T>(request, it)))
        .update(|request| Attempt::run(request, |it| update(request, it)))
        .delete(|request| Attempt::run(request, |it| delete(request, it)))
        .validate(validate)
        .preflight(|request| permission(T::rehearse(request)))
        .read(read)
}

fn validate<T: Object>(request: &Request<T>) -> Result<Vec<Finding>> {
    if let Some(finding) = mortise_aws_account::elsewhere(request) {
        return Ok(vec![finding]);
    }
    let mut findings = request.config.findings();
    findings.extend(bad_tags(&request.target, request.config.tags(), "/tags")?);
    Ok(findings)
}

fn create<T: Object>(request: &Request<T>, attempt: &mut Attempt) -> Result<Turn<T::Outputs>> {
    let is_made = attempt.state.id.is_some();
    if is_made || attempt.state.in_doubt {
        match find(request)? {
            Some(listed) if is_live::<T>(&listed) => return converge(request, attempt, &listed),
            Some(listed) if is_made => {
                attempt.state = State::default();
                return Err(ended_early(&T::sight(&listed)));
            }
            None if is_made => return attempt.not_listed_yet(),
            // Not every create takes a client token, so only waiting out the lag rules out a twin.
            _ if attempt.may_be_lag() => return Ok(Turn::Missing),
            _ => {}
        }
    }
    let id = T::make(request).and_then(|id| Ok(required(id.as_deref(), "ID")?.into()));
    Ok(Turn::Wait(format!("{} to be available", attempt.created(id)?)))
}

fn update<T: Object>(request: &Request<T>, attempt: &mut Attempt) -> Result<Turn<T::Outputs>> {
    let listed = find(request)?.filter(is_live::<T>).ok_or_else(|| attempt.vanished())?;
    converge(request, attempt, &listed)
}

/// It ends only once the object is off the list, since until then it holds on to what it uses.
fn delete<T: Object>(request: &Request<T>, attempt: &mut Attempt) -> Result<Turn<T::Outputs>> {
    let found = lists::with_twins(request, T::ID_FILTER, T::list, |it| T::sight(it).id)?;
    let mut turn = if found.is_empty() { attempt.gone_unless_new() } else { Turn::Gone };
    for Sight { id, phase, .. } in found.iter().map(T::sight) {
        let id = required(id, "ID")?;
        match phase {
            Phase::Ended(_) => continue,
            Phase::Leaving => {}
            Phase::Pending | Phase::Ready => T::remove(id)?,
        }
        attempt.state.seen = true;
        turn = Turn::Wait(format!("{id} to go"));
    }
    Ok(turn)
}

fn read<T: Object>(request: &Request<T>) -> Result<Option<Observed<T::Outputs, State>>> {
    let Some(listed) = find(request)?.filter(is_live::<T>) else { return Ok(None) };
    let Sight { id, tags, .. } = T::sight(&listed);
    let id = required(id, "ID")?;
    let mut observed = Observed::new(State::of(id), T::outputs(id.into(), &listed));
    for (property, actual) in request.config.differences(&listed) {
        observed.differs(property, actual);
    }
    if let Some(tags) = tagging::drift(request, request.config.tags(), tags)? {
        observed.differs("tags", tags);
    }
    Ok(Some(observed))
}

fn converge<T: Object>(
    request: &Request<T>,
    attempt: &mut Attempt,
    listed: &T::Listed,
) -> Result<Turn<T::Outputs>> {
    let Sight { id, tags, phase } = T::sight(listed);
    let id = required(id, "ID")?;
    attempt.saw(id);
    if phase == Phase::Pending || request.config.adjust(id, listed)? {
        return Ok(Turn::Wait(format!("{id} to be available")));
    }
    tagging::retag(request, request.config.tags(), id, tags)?;
    Ok(Turn::Done(T::outputs(id.into(), listed)))
}

/// The tag may also be on an earlier attempt that failed, so a live one comes first.
fn find<T: Object>(request: &Request<T>) -> Result<Option<T::Listed>> {
    Ok(T::list(lists::selector(request, T::ID_FILTER))?.into_iter().max_by_key(is_live::<T>))
}

fn is_live<T: Object>(listed: &T::Listed) -> bool {
    matches!(T::sight(listed).phase, Phase::Pending | Phase::Ready)
}

fn ended_early(sight: &Sight) -> Failure {
    let why = if let Phase::Ended(Some(why)) = sight.phase { why } else { "it was deleted" };
    Failure::fatal(format!("{} did not become available: {why}", sight.id.unwrap_or_default()))
        .hint("once that is mended, `up` or `resume` makes another")
}
