//! The steps of a link between objects, such as a route or an attachment.
//!
//! A link takes no tag, but it has a place that only one can fill: a table's route to one
//! destination, or a subnet's table. So `create` first records that the place is free, and only
//! then fills it. Whatever is found there afterwards is its own, and without that record it
//! neither adopts nor deletes anything.

use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::{Failure, Finding, Observed, ResourceType, Result};

use super::{Differences, Id, Request, permission};

const CLAIMED: &str = "claimed";
/// Holds the key of the step whose change EC2 has accepted.
const SENT: &str = "sent";

/// Implemented by a type's config. A change of place must be a replacement.
pub trait Link: Sized {
    fn findings(&self) -> Vec<Finding>;
    /// The property that names its place, and what to say if that is filled.
    fn taken(&self) -> (&'static str, String);
    /// What fills its place.
    fn find(&self) -> Result<Option<Found>>;
    /// The dry run of `make`.
    fn rehearse(&self) -> Result<Option<Finding>>;
    fn make(&self) -> Result<()>;
    fn remove(&self, found: &Found) -> Result<()>;

    /// Leads it to where the config says.
    fn redirect(&self, _found: &Found) -> Result<()> {
        self.make()
    }
}

pub struct Found {
    pub id: String,
    /// It is being made or removed.
    pub is_changing: bool,
    pub differences: Differences,
}

pub const fn resource_type<T: Link>(name: &'static str) -> ResourceType<T, Id, State> {
    ResourceType::new(name, |request| Attempt::run(request, |it| converge::<T>(request, it)))
        .update(|request| Attempt::run(request, |it| converge(request, it)))
        .delete(|request| Attempt::run(request, |it| delete(request, it)))
        .validate(validate)
        .preflight(|request| permission(request.config.rehearse()))
        .read(read)
        .delete_first()
}

fn validate<T: Link>(request: &Request<T>) -> Result<Vec<Finding>> {
    let elsewhere = mortise_aws_account::elsewhere(request);
    Ok(elsewhere.map_or_else(|| request.config.findings(), |finding| vec![finding]))
}

fn converge<T: Link>(request: &Request<T>, attempt: &mut Attempt) -> Result<Turn<Id>> {
    let (link, found) = (&request.config, request.config.find()?);
    if !has_place(&attempt.state) {
        return claim(link, attempt, found.as_ref());
    }
    let is_sent = attempt.state.notes.get(SENT) == Some(&request.key);
    let is_overdue = is_sent && !attempt.may_be_lag();
    match found {
        Some(found) if found.is_changing => {
            return Ok(Turn::Wait(format!("{} to settle", found.id)));
        }
        // If EC2 accepted the change and lists something else, that is for `drift` to show.
        Some(found) if found.differences.is_empty() || is_overdue => {
            attempt.state = State::of(&found.id);
            return Ok(Turn::Done(Id { id: found.id }));
        }
        None if is_overdue => {
            attempt.state.notes.remove(SENT);
            return Err(Failure::transient("EC2 accepted it, and does not list it"));
        }
        _ if is_sent => return Ok(Turn::Missing),
        // Another resource claimed the same place, and filled it first.
        Some(found) if !attempt.state.seen => {
            attempt.state = State::default();
            return Err(taken(link, &found));
        }
        Some(found) => link.redirect(&found)?,
        None => link.make()?,
    }
    attempt.state.notes.insert(SENT.into(), request.key.clone());
    Ok(Turn::Wait("EC2 to list it".into()))
}

/// It ends its call, so that the claim is on record before the place is filled.
fn claim<T: Link>(link: &T, attempt: &mut Attempt, found: Option<&Found>) -> Result<Turn<Id>> {
    match found {
        None => {
            attempt.state = State::default();
            attempt.state.notes.insert(CLAIMED.into(), String::new());
            Ok(Turn::Wait("its turn".into()))
        }
        Some(found) if found.is_changing => Ok(Turn::Wait(format!("{} to settle", found.id))),
        // It may be the one that this replaces.
        Some(_) if attempt.may_be_lag() => Ok(Turn::Missing),
        Some(found) => Err(taken(link, found)),
    }
}

fn taken<T: Link>(link: &T, found: &Found) -> Failure {
    let (property, message) = link.taken();
    let hint = format!("remove `{}` first, in an `up` of its own, or import it", found.id);
    Failure::invalid(message).hint(hint).at(property)
}

fn delete<T: Link>(request: &Request<T>, attempt: &mut Attempt) -> Result<Turn<Id>> {
    if !has_place(&attempt.state) {
        return Ok(Turn::Gone);
    }
    let Some(found) = request.config.find()? else { return Ok(attempt.gone_unless_new()) };
    // Its `create` failed, and something else has taken the place since.
    if !attempt.state.seen && !found.differences.is_empty() {
        return Ok(Turn::Gone);
    }
    attempt.saw(&found.id);
    if !found.is_changing {
        request.config.remove(&found)?;
    }
    Ok(Turn::Wait(format!("{} to go", found.id)))
}

fn read<T: Link>(request: &Request<T>) -> Result<Option<Observed<Id, State>>> {
    let is_meant = |found: &Found| match &request.import {
        Some(id) => *id == found.id,
        None => request.state.as_ref().is_some_and(has_place),
    };
    let Some(found) = request.config.find()?.filter(is_meant) else { return Ok(None) };
    let mut observed = Observed::new(State::of(&found.id), Id { id: found.id });
    for (property, actual) in found.differences {
        observed.differs(property, actual);
    }
    Ok(Some(observed))
}

fn has_place(state: &State) -> bool {
    state.seen || state.notes.contains_key(CLAIMED)
}
