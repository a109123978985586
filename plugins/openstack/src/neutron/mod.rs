//! Finding, making, marking and deleting Neutron's objects, which all work alike.

pub mod floating;
mod kinds;
pub mod topology;

use std::ops::Deref;

use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::Tags;
use mortise_sdk::{Json, Observed, Result, json};
use serde::Deserialize;

pub use kinds::{FloatingIp, Group, Kind, Network, Port, Router, Subnet, SubnetPool};

use crate::api::Service::Neutron;
use crate::api::if_found;
use crate::marks;
use crate::names::{self, Named};
use crate::steps::{self, Request};

#[derive(Deserialize)]
pub struct Item<K> {
    pub id: String,
    name: Option<String>,
    description: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(flatten)]
    own: K,
}

impl<K> Deref for Item<K> {
    type Target = K;

    fn deref(&self) -> &K {
        &self.own
    }
}

impl<K: Kind> Named for Item<K> {
    const NOUN: &'static str = K::NOUN;

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }
}

impl<K: Kind> Item<K> {
    /// Its description, if Mortise wrote that. All the parts of one object have the same.
    pub fn mark(&self) -> Option<&str> {
        self.description.as_deref().filter(|it| marks::id_in(it).is_some())
    }

    pub fn tags(&self) -> Tags {
        marks::from_neutron(&self.tags)
    }

    pub fn change(&self, fields: Json) -> Result<Self> {
        Neutron.put(&[&path::<K>(), &self.id], json!({ K::KEY: fields })).one(K::KEY)
    }

    pub fn delete(&self) -> Result<()> {
        Neutron.delete(&[&path::<K>(), &self.id])
    }

    /// Marks what was imported.
    pub fn claim<C>(&self, request: &Request<C>) -> Result<()> {
        let mark = marks::description(request);
        if self.mark() != Some(&mark) {
            self.change(json!({ "description": mark }))?;
        }
        Ok(())
    }

    pub fn label<C>(&self, request: &Request<C>, tags: &Tags) -> Result<()> {
        self.claim(request)?;
        if self.tags() == *tags {
            return Ok(());
        }
        let tags = json!({ "tags": marks::to_neutron(tags) });
        Neutron.put(&[&path::<K>(), &self.id, "tags"], tags).send()
    }

    /// What `read` saw, with any difference in its tags or its mark.
    pub fn observed<C, O>(
        &self,
        request: &Request<C>,
        tags: &Tags,
        outputs: O,
    ) -> Observed<O, State> {
        let (mut wanted, mut actual) = (tags.clone(), self.tags());
        wanted.insert(marks::ID.into(), request.id.clone());
        actual.extend(self.mark().and_then(marks::id_in).map(|id| (marks::ID.into(), id.into())));
        let mut observed = Observed::new(State::of(&self.id), outputs);
        if let Some(tags) = marks::drift(&wanted, &actual) {
            observed.differs("tags", tags);
        }
        observed
    }
}

fn path<K: Kind>() -> String {
    format!("{}s", K::KEY.replace('_', "-"))
}

pub fn list<K: Kind>(filters: &[(&'static str, &str)]) -> Result<Vec<Item<K>>> {
    let all = Neutron.get(&[&path::<K>()]);
    let call = filters.iter().fold(all, |call, (name, value)| call.filter(name, value));
    call.all(&format!("{}s", K::KEY))
}

pub fn get<K: Kind>(id: &str) -> Result<Option<Item<K>>> {
    if_found(Neutron.get(&[&path::<K>(), id]).one(K::KEY))
}

/// The one with this ID or name, if there is one.
pub fn look_up<K: Kind>(wanted: &str) -> Result<Option<Item<K>>> {
    if names::is_id(wanted) {
        return get(wanted);
    }
    let mut named = list::<K>(&[("name", wanted)])?;
    named.retain(|it| it.name() == wanted);
    names::only(named, wanted)
}

/// The one with this ID or name.
pub fn resolve<K: Kind>(wanted: &str) -> Result<Item<K>> {
    match look_up(wanted)? {
        Some(item) => Ok(item),
        None => Err(names::missing(&list::<K>(&[])?, wanted)),
    }
}

/// All with this mark. It is checked here too, since an old Neutron ignores a filter that it does
/// not know, and what this finds may be deleted.
pub fn marked<K: Kind>(mark: &str) -> Result<Vec<Item<K>>> {
    let mut items = list::<K>(&[("description", mark)])?;
    items.retain(|it| it.mark() == Some(mark));
    items.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(items)
}

/// The object that the request is about.
pub fn find<K: Kind, C>(request: &Request<C>) -> Result<Option<Item<K>>> {
    match (&request.import, request.state.as_ref().and_then(|state| state.id.as_ref())) {
        (Some(name), _) => look_up(name),
        (None, Some(id)) => get(id),
        (None, None) => Ok(marked(&marks::description(request))?.into_iter().next()),
    }
}

/// The part of this kind that has the request's mark. If there is none, it is made from `fields`.
pub fn part<K: Kind, C>(
    request: &Request<C>,
    attempt: &Attempt,
    fields: impl FnOnce() -> Result<Json>,
) -> Result<Item<K>> {
    let mark = marks::description(request);
    if !steps::is_first(request)
        && let Some(item) = marked(&mark)?.into_iter().next()
    {
        return Ok(item);
    }
    steps::rule_out_a_twin(attempt)?;
    let mut fields = fields()?;
    fields["description"] = mark.into();
    if K::KEY != FloatingIp::KEY {
        fields["name"] = names::for_object(request).into();
    }
    Neutron.post(&[&path::<K>()], json!({ K::KEY: fields })).one(K::KEY)
}

/// As [`part`], for the part whose ID is the object's. It is made last, so that to have seen it
/// is to know that no request for another part is still on its way.
pub fn main_part<K: Kind, C>(
    request: &Request<C>,
    attempt: &mut Attempt,
    fields: impl FnOnce() -> Result<Json>,
) -> Result<Item<K>> {
    if let Some(id) = &attempt.state.id {
        if let Some(item) = get(id)? {
            return Ok(item);
        }
        (attempt.state.id, attempt.state.seen, attempt.state.in_doubt) = (None, false, true);
    }
    let item = part(request, attempt, fields)?;
    attempt.saw(&item.id);
    Ok(item)
}

/// What `delete` must take: the recorded object, and any twin that a very long lag let through.
fn with_twins<K: Kind, C>(request: &Request<C>, attempt: &Attempt) -> Result<Vec<Item<K>>> {
    let mut items = marked(&marks::description(request))?;
    if let Some(id) = &attempt.state.id
        && items.iter().all(|it| it.id != *id)
    {
        items.extend(get(id)?);
    }
    Ok(items)
}

/// Deletes the object and its twins, each after `before` has had it.
pub fn delete<K: Kind, C, O>(
    request: &Request<C>,
    attempt: &mut Attempt,
    before: impl Fn(&Item<K>) -> Result<()>,
) -> Result<Turn<O>> {
    for item in with_twins(request, attempt)? {
        before(&item)?;
        item.delete()?;
        attempt.state.seen = true;
    }
    Ok(attempt.gone_unless_new())
}

pub fn delete_parts<K: Kind, C>(request: &Request<C>) -> Result<()> {
    marked::<K>(&marks::description(request))?.iter().try_for_each(Item::delete)
}

/// Takes over the parts of this kind from an imported object that Mortise once made.
pub fn claim_parts<K: Kind, C>(request: &Request<C>, old_mark: Option<&str>) -> Result<()> {
    let Some(old) = old_mark.filter(|old| *old != marks::description(request)) else {
        return Ok(());
    };
    marked::<K>(old)?.iter().try_for_each(|part| part.claim(request))
}
