//! The tags that mark an object as Mortise's, beside the user's own.

use mortise_sdk::portable::Tags;
use mortise_sdk::{Failure, Json, Request, Result, pointer};

/// Finds an object whose create was cut off.
pub const ID: &str = "mortise:id";
const NAME: &str = "Name";
/// EC2 takes 50, and Mortise adds up to four.
const MOST: usize = 46;

/// All the tags that the object should have.
pub fn wanted<C, S>(request: &Request<C, S>, own: &Tags) -> Result<Tags> {
    if let Some(failure) = faults(own).next() {
        return Err(failure);
    }
    let marks = [
        (ID, &request.id),
        ("mortise:deployment", &request.deployment),
        ("mortise:name", &request.name),
        (NAME, &format!("{}/{}", request.deployment, request.name)),
    ];
    let marks = marks.map(|(key, value)| (key.to_owned(), value.chars().take(256).collect()));
    Ok(marks.into_iter().chain(own.clone()).collect())
}

pub fn faults(own: &Tags) -> impl Iterator<Item = Failure> {
    let too_many = (own.len() > MOST).then(|| {
        Failure::invalid(format!("there are {} tags, and room for {MOST}", own.len()))
            .hint("EC2 takes 50, and Mortise adds four")
            .at("/tags")
    });
    let each = own.iter().filter_map(|(key, value)| {
        let failure = if is_reserved(key) {
            Failure::invalid(format!("the tag `{key}` has a reserved name"))
                .hint("start it with neither `aws:` nor `mortise:`")
        } else if !(1..=128).contains(&key.chars().count()) || value.chars().count() > 256 {
            Failure::invalid(format!("the tag `{key}` does not fit EC2's limits"))
                .hint("a name has 1 to 128 characters, and a value up to 256")
        } else {
            return None;
        };
        Some(failure.at(pointer("/tags", key)))
    });
    too_many.into_iter().chain(each)
}

/// The tags to set, and the names of those to remove. AWS's own cannot be removed.
pub fn changes(actual: &Tags, wanted: &Tags) -> (Tags, Vec<String>) {
    let mut set = wanted.clone();
    set.retain(|key, value| actual.get(key) != Some(value));
    let unwanted = |key: &&String| !wanted.contains_key(*key) && !key.starts_with("aws:");
    (set, actual.keys().filter(unwanted).cloned().collect())
}

/// What `tags` really is, if that is not what the config says.
///
/// An object that lacks its ID tag always differs, so that the update after an import marks it.
pub fn drift(object_id: &str, own: &Tags, actual: &Tags) -> Option<Json> {
    let marked = actual.get(ID).is_some_and(|id| id == object_id);
    let mut seen = actual.clone();
    seen.retain(|key, _| !is_reserved(key) && (key != NAME || !marked || own.contains_key(NAME)));
    if !marked {
        seen.insert(ID.into(), actual.get(ID).cloned().unwrap_or_default());
    }
    (seen != *own).then(|| seen.into_iter().collect())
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

    #[test]
    fn the_tags_that_mortise_and_aws_add_are_not_drift() {
        let request: Request = Request { id: "1".into(), ..Request::default() };
        let own = tags([("tier", "web")]);
        let mut actual = wanted(&request, &own).unwrap();
        actual.insert("aws:ec2:fleet-id".into(), "f".into());
        assert_eq!(drift("1", &own, &actual), None);

        actual.insert("stray".into(), "x".into());
        assert_eq!(drift("1", &own, &actual), Some(json!({ "stray": "x", "tier": "web" })));
        let repair = changes(&actual, &wanted(&request, &own).unwrap());
        assert_eq!(repair, (Tags::new(), vec!["stray".into()]));
    }

    #[test]
    fn an_imported_object_differs_until_it_is_marked() {
        assert_eq!(drift("1", &Tags::new(), &Tags::new()), Some(json!({ ID: "" })));
    }

    #[test]
    fn a_users_tag_cannot_pose_as_a_mark() {
        let failure = wanted(&Request::<Json>::default(), &tags([(ID, "2")])).unwrap_err();
        assert_eq!(failure.property.as_deref(), Some("/tags/mortise:id"));
    }
}
