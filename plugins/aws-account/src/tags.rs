//! The tags that mark an object as Mortise's, beside the target's and the user's own.

use mortise_sdk::portable::Tags;
use mortise_sdk::{Failure, Json, Request, Result, Target, pointer};
use serde::Deserialize;

/// Finds an object whose create was cut off.
pub const ID: &str = "mortise:id";
const NAME: &str = "Name";
/// AWS takes 50, and Mortise adds up to four.
const MOST: usize = 46;

#[derive(Deserialize)]
struct Settings {
    #[serde(default)]
    default_tags: Tags,
}

/// All the tags that the object should have.
pub fn wanted<C, S>(request: &Request<C, S>, own: &Tags) -> Result<Tags> {
    let defaults = defaults(&request.target)?;
    if let Some(failure) = faults(own, &defaults, "/tags").into_iter().next() {
        return Err(failure);
    }
    let marks = [
        (ID, &request.id),
        ("mortise:deployment", &request.deployment),
        ("mortise:name", &request.name),
        (NAME, &format!("{}/{}", request.deployment, request.name)),
    ];
    let marks = marks.map(|(key, value)| (key.to_owned(), value.chars().take(256).collect()));
    Ok(marks.into_iter().chain(defaults).chain(own.clone()).collect())
}

pub fn defaults(target: &Target) -> Result<Tags> {
    let defaults = target.settings::<Settings>()?.default_tags;
    match faults(&defaults, &Tags::new(), "").into_iter().next() {
        None => Ok(defaults),
        Some(mut failure) => {
            let setting = format!("targets.{}.settings.default_tags", target.name);
            failure.message = format!("`{setting}` is wrong: {}", failure.message);
            failure.property = None;
            Err(failure)
        }
    }
}

/// `place` points at `own`.
pub fn faults(own: &Tags, defaults: &Tags, place: &str) -> Vec<Failure> {
    let count = own.len() + defaults.keys().filter(|key| !own.contains_key(*key)).count();
    let too_many = (count > MOST).then(|| {
        Failure::invalid(format!("there are {count} tags, and room for {MOST}"))
            .hint("AWS takes 50, Mortise adds four, and the target's `default_tags` count too")
            .at(place)
    });
    let each = own.iter().filter_map(|(key, value)| {
        let failure = if is_reserved(key) {
            Failure::invalid(format!("the tag `{key}` has a reserved name"))
                .hint("start it with neither `aws:` nor `mortise:`")
        } else if !(1..=128).contains(&key.chars().count()) || value.chars().count() > 256 {
            Failure::invalid(format!("the tag `{key}` does not fit AWS's limits"))
                .hint("a name has 1 to 128 characters, and a value up to 256")
        } else {
            return None;
        };
        Some(failure.at(pointer(place, key)))
    });
    too_many.into_iter().chain(each).collect()
}

/// The tags to set, and the names of those to remove. AWS's own cannot be removed.
pub fn changes(actual: &Tags, wanted: &Tags) -> (Tags, Vec<String>) {
    let mut set = wanted.clone();
    set.retain(|key, value| actual.get(key) != Some(value));
    let unwanted = |key: &&String| !wanted.contains_key(*key) && !key.starts_with("aws:");
    (set, actual.keys().filter(unwanted).cloned().collect())
}

/// What `tags` really is, if that is not what the config and the target say.
///
/// An object that lacks its ID tag always differs, so that the update after an import marks it.
pub fn drift<C, S>(request: &Request<C, S>, own: &Tags, actual: &Tags) -> Result<Option<Json>> {
    let marked = actual.get(ID) == Some(&request.id);
    let mut seen = actual.clone();
    seen.retain(|key, _| !is_reserved(key) && (key != NAME || !marked || own.contains_key(NAME)));
    if !marked {
        seen.insert(ID.into(), actual.get(ID).cloned().unwrap_or_default());
    }
    // The config has no default tags, so one shows as a difference only by being there.
    for (key, value) in defaults(&request.target)? {
        match actual.get(&key) {
            _ if own.contains_key(&key) => None,
            Some(it) if *it == value => seen.remove(&key),
            it => {
                let it = it.map_or("not set", String::as_str);
                seen.insert(key, format!("{it} (the target's default is `{value}`)"))
            }
        };
    }
    Ok((seen != *own).then(|| seen.into_iter().collect()))
}

/// A name for EC2 that ends in the object's ID, so that a replacement never collides with what it
/// replaces.
pub fn unique_name<C, S>(prefix: &str, request: &Request<C, S>) -> String {
    let readable = format!("{}-{}", request.deployment, request.name);
    let readable = readable.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    format!("{prefix}{readable:.200}-{}", request.id)
}

fn is_reserved(key: &str) -> bool {
    key.to_ascii_lowercase().starts_with("aws:") || key.starts_with("mortise:")
}

#[cfg(test)]
mod tests {
    use mortise_sdk::json;

    use super::*;

    fn tags<const N: usize>(pairs: [(&str, &str); N]) -> Tags {
        pairs.map(|(key, value)| (key.into(), value.into())).into()
    }

    fn request(default_tags: Json) -> Request {
        let mut request = Request { id: "1".into(), ..Request::default() };
        request.target.settings.insert("default_tags".into(), default_tags);
        request
    }

    #[test]
    fn the_tags_that_mortise_aws_and_the_target_add_are_not_drift() {
        let request = request(json!({ "team": "a", "tier": "any", "Name": "ours" }));
        let own = tags([("tier", "web")]);
        let mut actual = wanted(&request, &own).unwrap();
        assert_eq!([&actual["team"], &actual["tier"]], ["a", "web"]);
        actual.insert("aws:ec2:fleet-id".into(), "f".into());
        assert_eq!(drift(&request, &own, &actual), Ok(None));

        actual.insert("stray".into(), "x".into());
        assert_eq!(
            drift(&request, &own, &actual),
            Ok(Some(json!({ "stray": "x", "tier": "web" })))
        );
        let repair = changes(&actual, &wanted(&request, &own).unwrap());
        assert_eq!(repair, (Tags::new(), vec!["stray".into()]));
    }

    #[test]
    fn a_default_that_is_added_changed_or_removed_is_drift() {
        let actual = wanted(&request(json!({ "changed": "a", "removed": "b" })), &Tags::new());
        let now = request(json!({ "changed": "c", "added": "d" }));
        let expected = json!({
            "added": "not set (the target's default is `d`)",
            "changed": "a (the target's default is `c`)",
            "removed": "b",
        });
        assert_eq!(drift(&now, &Tags::new(), &actual.unwrap()), Ok(Some(expected)));
    }

    #[test]
    fn an_imported_object_differs_until_it_is_marked() {
        let drift = drift(&request(json!({})), &Tags::new(), &Tags::new());
        assert_eq!(drift, Ok(Some(json!({ ID: "" }))));
    }

    #[test]
    fn neither_a_users_tag_nor_a_default_can_pose_as_a_mark() {
        let failure = wanted(&request(json!({})), &tags([(ID, "2")])).unwrap_err();
        assert_eq!(failure.property.as_deref(), Some("/tags/mortise:id"));
        let failure = wanted(&request(json!({ ID: "2" })), &Tags::new()).unwrap_err();
        assert!(failure.message.contains("default_tags") && failure.property.is_none());
    }

    #[test]
    fn defaults_count_towards_the_limit() {
        let own: Tags = (0..MOST).map(|n| (n.to_string(), String::new())).collect();
        assert!(wanted(&request(json!({ "0": "" })), &own).is_ok());
        assert!(wanted(&request(json!({ "one more": "" })), &own).is_err());
    }
}
