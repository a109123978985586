//! The type `random-string`. It has no `update`, so any change draws a new string.

use std::collections::BTreeSet;

use mortise_sdk::{Finding, Json, Outcome, Request, ResourceType, Result, done, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A password or a token, made once and kept.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// How many characters it has.
    #[serde(default = "usual_length")]
    #[schemars(range(min = 1, max = 512))]
    length: u16,
    /// What it is drawn from. By default, letters and digits.
    #[schemars(length(min = 1))]
    sets: Option<Vec<Set>>,
    /// Any value. A change gives a new string.
    #[serde(default, rename = "replace_on")]
    _replace_on: Json,
}

#[derive(Deserialize, JsonSchema)]
struct Set {
    /// The characters, in any order.
    #[schemars(length(min = 1))]
    characters: String,
    /// How many of them it has at least. By default, 1.
    min: Option<u16>,
}

fn usual_length() -> u16 {
    32
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The string.
    #[schemars(extend("x-secret" = true))]
    value: String,
}

pub const RANDOM_STRING: ResourceType<Config, Outputs> =
    ResourceType::new("random-string", create).validate(validate).examples(|| {
        vec![json!({}), json!({ "length": 12, "sets": [{ "characters": "0123456789" }] })]
    });

impl Config {
    /// Each set with how many it must give. A character that is written twice is no likelier.
    fn sets(&self) -> Vec<(BTreeSet<char>, usize)> {
        let Some(sets) = &self.sets else {
            return vec![(('0'..='z').filter(char::is_ascii_alphanumeric).collect(), 0)];
        };
        sets.iter()
            .map(|set| (set.characters.chars().collect(), set.min.unwrap_or(1).into()))
            .collect()
    }
}

fn validate(request: &Request<Config>) -> Result<Vec<Finding>> {
    let least: usize = request.config.sets().iter().map(|(_, min)| min).sum();
    let length = request.config.length;
    if least <= length.into() || !request.is_known("/sets") {
        return Ok(Vec::new());
    }
    let message = format!("the sets ask for {least} characters, and the length is {length}");
    let finding = Finding::error("too-short", message).help("raise `length`, or lower a `min`");
    Ok(vec![finding.at("/length")])
}

fn create(request: &Request<Config>) -> Outcome<Outputs> {
    let sets = request.config.sets();
    let all = sets.iter().flat_map(|(characters, _)| characters).copied().collect();
    let required = sets.iter().flat_map(|(characters, min)| std::iter::repeat_n(characters, *min));
    let mut value = Vec::new();
    for characters in required.chain(std::iter::repeat(&all)).take(request.config.length.into()) {
        // Inserting each at a random place shuffles the required ones among the rest.
        if let Some(character) = characters.iter().nth(below(characters.len())) {
            value.insert(below(value.len() + 1), *character);
        }
    }
    done((), Outputs { value: value.into_iter().collect() })
}

/// With 64 bits drawn and so small a bound, the bias is under one part in 2^40.
fn below(bound: usize) -> usize {
    ((u128::from(draw()) * bound as u128) >> 64) as usize
}

#[cfg(target_family = "wasm")]
use wasip2::random::random::get_random_u64 as draw;

/// Only the unit tests run natively.
#[cfg(not(target_family = "wasm"))]
fn draw() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}

#[cfg(test)]
mod tests {
    use mortise_sdk::Effect;
    use mortise_sdk::fake::Host;

    use super::*;
    use crate::PLUGIN;

    #[test]
    fn a_string_has_its_length_and_enough_of_each_set() {
        let sets = json!([{ "characters": "é!", "min": 7 }, { "characters": "abcdefghijklmnop" }]);
        let config = json!({ "length": 8, "sets": sets });
        let mut string = Host::new(PLUGIN).object("random-string", config);
        string.up().unwrap();
        let value = string.outputs["value"].as_str().unwrap();
        assert_eq!((value.chars().count(), value.matches(['é', '!']).count()), (8, 7));
    }

    #[test]
    fn a_string_is_kept_until_a_property_changes() {
        let mut string = Host::new(PLUGIN).object("random-string", json!({}));
        string.up().unwrap();
        let first = string.outputs.clone();
        assert_eq!(first["value"].as_str().unwrap().len(), 32);
        assert_eq!(string.change(json!({})), Ok(None));
        assert_eq!(string.change(json!({ "replace_on": 2 })), Ok(Some(Effect::Replace)));
        assert_ne!(string.outputs, first);
    }

    #[test]
    fn sets_that_ask_for_more_than_the_length_are_refused() {
        let config = json!({ "length": 2, "sets": [{ "characters": "ab", "min": 3 }] });
        let string = Host::new(PLUGIN).object("random-string", config);
        assert_eq!(string.validate().unwrap()[0].code, "too-short");
    }
}
