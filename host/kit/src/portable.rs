//! What a provider owes to a portable type: a blueprint that works on one works on all.

use mortise_model::Json;
use mortise_model::plugin::{Effect, Request};
use serde::Deserialize;
use serde_json::json;

use crate::cut::Cut;
use crate::needs::Needs;
use crate::report::Fault;
use crate::subject::Subject;
use crate::{life, offline, schema};

const SCHEMAS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/schemas.rs"));
const SUITES: &str = include_str!("../../../wit/suites.json");

#[derive(Deserialize)]
struct Portable {
    config: Json,
    outputs: Json,
    #[serde(flatten)]
    suite: Suite,
}

#[derive(Deserialize)]
struct Suite {
    /// One object goes through these.
    life: Vec<Json>,
    /// These differ from cloud to cloud, so they are only fitted to the provider's schema.
    accepted: Vec<Json>,
    machine: bool,
}

fn portable(name: &str) -> Result<Portable, Fault> {
    let Some((_, schemas)) = SCHEMAS.iter().find(|(known, _)| *known == name) else {
        let known: Vec<_> = SCHEMAS.iter().map(|(name, _)| format!("`{name}`")).collect();
        let known = known.join(", ");
        let help = format!("remove `portable`, or name it for one of {known}");
        return Err(Fault::new(format!("there is no portable type `{name}`"), help));
    };
    let parse = |text| serde_json::from_str::<Json>(text).expect("the unit test has parsed it");
    let mut whole = parse(SUITES)[name].take();
    let mut schemas = parse(schemas);
    (whole["config"], whole["outputs"]) = (schemas["config"].take(), schemas["outputs"].take());
    Ok(serde_json::from_value(whole).expect("the unit test has parsed it"))
}

/// What the portable type of this name promises of its outputs. A provider may give more.
pub fn outputs(name: &str) -> Option<Json> {
    let mut outputs = portable(name).ok()?.outputs;
    outputs["additionalProperties"] = true.into();
    Some(outputs)
}

pub async fn schema(subject: &Subject<'_>) -> Result<(), Fault> {
    let (portable, spec) = (portable(subject.name)?, subject.spec);
    let fault = |message: String| {
        Err(Fault::new(message, format!("follow `wit/types/{}.json`", subject.name)))
    };
    if spec.machine != portable.suite.machine || spec.needs_machine {
        return fault("`machine` or `needs_machine` is not as in the portable type".to_owned());
    }
    for (name, wanted) in schema::properties(&portable.config) {
        if !schema::lists(&spec.config, name) {
            return fault(format!("the config lacks the portable property `{name}`"));
        }
        if wanted["x-late"] == true && spec.config["properties"][name]["x-late"] != true {
            return fault(format!("`{name}` is not marked `x-late`"));
        }
    }
    let is_optional = |name: &&str| !schema::required(&portable.config).any(|it| it == *name);
    if let Some(name) = schema::required(&spec.config).find(is_optional) {
        return fault(format!("the config requires `{name}`, and the portable type does not"));
    }
    let is_missing = |name: &&str| !schema::required(&spec.outputs).any(|it| it == *name);
    if let Some(name) = schema::required(&portable.outputs).find(is_missing) {
        return fault(format!("the outputs do not promise `{name}`"));
    }
    for config in portable.suite.life.iter().chain(&portable.suite.accepted) {
        if let Some(misfit) = offline::config_misfit(subject, config) {
            return fault(format!("the schema refuses {config}: {misfit}"));
        }
    }
    for (previous, config) in portable.suite.life.iter().zip(&portable.suite.life[1..]) {
        let request = Request { previous: previous.clone(), ..subject.proposal(config) };
        let changes = subject.diff(&request).await?.changes;
        for (name, wanted) in schema::properties(&portable.config) {
            let effect = changes.iter().find(|it| it.property == *name).map(|it| it.effect);
            let wanted = Effect::deserialize(&wanted["x-effect"]).ok();
            let wanted = wanted.filter(|_| previous[name] != config[name]);
            if effect != wanted {
                let (effect, wanted) = (json!(effect), json!(wanted));
                return fault(format!(
                    "from {previous} to {config}, the effect on `{name}` is {effect}, not {wanted}"
                ));
            }
        }
    }
    Ok(())
}

pub async fn suite(subject: &Subject<'_>, needs: &mut Needs<'_>) -> Result<(), Fault> {
    let configs = needs.fill(&portable(subject.name)?.suite.life).await?;
    offline::validate(subject, &configs).await?;
    life::whole(subject, &configs, Cut::Never).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_portable_type_has_a_suite_that_fits_it_and_uses_all_its_properties() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../wit/types");
        for file in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let portable = portable(file.file_stem().unwrap().to_str().unwrap()).unwrap();
            let configs = || portable.suite.life.iter().chain(&portable.suite.accepted);
            configs().for_each(|it| assert_eq!(schema::misfit(&portable.config, it), None));
            for (name, property) in schema::properties(&portable.config) {
                let is_a_provider = property.get("x-effect").is_none();
                assert!(is_a_provider || configs().any(|it| it.get(name).is_some()), "{name}");
            }
        }
    }
}
