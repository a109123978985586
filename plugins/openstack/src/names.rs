//! Finding a thing by its name or ID. OpenStack lets any number of things share a name.

use mortise_sdk::{Failure, Request, Result};

/// An error lists no more than this many.
const MOST_LISTED: usize = 20;

pub trait Named {
    /// What an error calls one.
    const NOUN: &'static str;

    fn id(&self) -> &str;
    fn name(&self) -> &str;
}

/// The one with this ID, or else the only one of this name.
pub fn pick<T: Named>(all: Vec<T>, wanted: &str) -> Result<T> {
    pick_as(T::NOUN, all, wanted)
}

/// For a choice among only some of its kind, which `noun` describes.
pub fn pick_as<T: Named>(noun: &str, mut all: Vec<T>, wanted: &str) -> Result<T> {
    if let Some(index) = all.iter().position(|it| it.id() == wanted) {
        return Ok(all.swap_remove(index));
    }
    let (named, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.name() == wanted);
    only(named, wanted)?.ok_or_else(|| unknown(noun, wanted, others.iter().map(label)))
}

/// The only one among those that answer to a name, if any does.
pub fn only<T: Named>(mut matches: Vec<T>, wanted: &str) -> Result<Option<T>> {
    if matches.len() < 2 {
        return Ok(matches.pop());
    }
    let (count, noun) = (matches.len(), T::NOUN);
    Err(Failure::invalid(format!("`{wanted}` could be {count} {noun}s: {}", with_ids(&matches)))
        .hint("name one by its ID"))
}

pub fn missing<T: Named>(all: &[T], wanted: &str) -> Failure {
    unknown(T::NOUN, wanted, all.iter().map(label))
}

fn label<T: Named>(it: &T) -> String {
    if it.name().is_empty() { it.id() } else { it.name() }.to_owned()
}

pub fn unknown(noun: &str, wanted: &str, known: impl Iterator<Item = String>) -> Failure {
    let known = list(known.map(|name| format!("`{name}`")));
    let hint =
        if known.is_empty() { "it has none at all".into() } else { format!("it has {known}") };
    Failure::invalid(format!("this target has no {noun} called `{wanted}`")).hint(hint)
}

pub fn with_ids<T: Named>(all: &[T]) -> String {
    list(all.iter().map(|it| format!("`{}` ({})", it.name(), it.id())))
}

fn list(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<_> = items.collect();
    items.sort();
    items.dedup();
    let more = items.len().saturating_sub(MOST_LISTED);
    items.truncate(MOST_LISTED);
    items.extend((more > 0).then(|| format!("and {more} more")));
    items.join(", ")
}

/// Whether it has the form of a UUID, as the ID of all but a flavour or a key pair does.
pub fn is_id(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

/// What a new object is called, for people. A server's host name is made from it.
pub fn for_object<C, S>(request: &Request<C, S>) -> String {
    let full = format!("{}-{}", request.deployment, request.name);
    let words = full.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("{:.255}", words.collect::<Vec<_>>().join("-"))
}
