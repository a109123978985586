//! The type under test, and the calls to it that change nothing.

use std::sync::{Arc, Mutex};

use mortise_model::machine::{DeploymentKey, Login, Transport};
use mortise_model::manifest::TypeSpec;
use mortise_model::plugin::{Diff, Reach, Request};
use mortise_model::{Address, Json, ObjectId, StepKey};
use serde_json::json;

use crate::Kit;
use crate::cut::Tripwire;
use crate::report::Fault;
use crate::signals::Sender;
use crate::sweep::Trace;
use crate::{portable, schema};

/// The deployment that every request names, and so the way to find what the kit made.
const DEPLOYMENT: &str = "plugin-test";

pub struct Subject<'a> {
    pub kit: &'a Kit,
    pub name: &'a str,
    pub spec: &'a TypeSpec,
    /// Never empty.
    pub configs: Vec<Json>,
    /// Neither the user nor the manifest gave a config.
    pub improvised: bool,
    pub machine: ObjectId,
    pub sender: Sender,
    /// Its private half is kept nowhere.
    public_key: String,
    /// Every object that the check under way has begun to make.
    pub traces: Mutex<Vec<Trace>>,
}

pub fn fresh_id() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

impl<'a> Subject<'a> {
    pub fn new(kit: &'a Kit, name: &'a str, spec: &'a TypeSpec, given: Option<Vec<Json>>) -> Self {
        let configs = given.unwrap_or_else(|| spec.examples.clone());
        let improvised = configs.is_empty();
        let configs = if improvised { vec![json!({})] } else { configs };
        let machine = ObjectId::new(fresh_id());
        let (sender, traces) = Default::default();
        let public_key = kit.machines.public_key(&DeploymentKey(rand::random()));
        Self { kit, name, spec, configs, improvised, machine, sender, public_key, traces }
    }

    /// With a key of its own.
    pub fn request(&self, id: &ObjectId, config: &Json, state: &Json) -> Request {
        Request {
            type_name: self.name.to_owned(),
            name: Address::new("subject"),
            deployment: DEPLOYMENT.to_owned(),
            id: id.clone(),
            key: StepKey::new(fresh_id()),
            config: config.clone(),
            state: state.clone(),
            target: self.kit.target.facts(),
            public_key: self.public_key.clone(),
            ..Request::default()
        }
    }

    /// About an object that does not exist.
    pub fn proposal(&self, config: &Json) -> Request {
        self.request(&ObjectId::new(fresh_id()), config, &Json::Null)
    }

    pub fn reach(&self, id: &ObjectId) -> Reach {
        let Kit { files, target, machines, .. } = self.kit;
        let login = Login {
            transport: Transport::Local,
            private_address: "127.0.0.1".to_owned(),
            public_address: None,
            user: None,
            port: None,
            existing: false,
            access: Default::default(),
            deployment_key: None,
        };
        let workplace = || machines.workplace(&self.machine, &login, target, id);
        Reach {
            files: files.clone(),
            target: target.clone(),
            workplace: self.spec.needs_machine.then(workplace),
            signals: Some(self.sender.signals(id)),
            observer: Arc::new(Tripwire::default()),
        }
    }

    /// Also checks that the diff names only what the schemas do.
    pub async fn diff(&self, request: &Request) -> Result<Diff, Fault> {
        let diff = self.kit.plugin.diff(request, &self.reach(&request.id)).await;
        let diff = diff.map_err(|failure| Fault::failed("diff", failure))?;
        let properties = diff.changes.iter().map(|it| (&it.property, &self.spec.config, "config"));
        let outputs = diff.unknown_outputs.iter().map(|it| (it, &self.spec.outputs, "outputs"));
        match properties.chain(outputs).find(|(name, schema, _)| !schema::lists(schema, name)) {
            None => Ok(diff),
            Some((name, _, part)) => Err(Fault::new(
                format!("`diff` names `{name}`, which the schema of the {part} does not list"),
                "give top-level names, not pointers",
            )),
        }
    }

    pub fn admit_outputs(&self, call: &str, outputs: &Json) -> Result<(), Fault> {
        let portable = self.spec.portable.then(|| portable::outputs(self.name)).flatten();
        let mut schemas = [&self.spec.outputs].into_iter().chain(&portable);
        match schemas.find_map(|schema| schema::misfit(schema, outputs)) {
            None => Ok(()),
            Some(misfit) => Err(Fault::new(
                format!("the outputs of `{call}` do not fit their schema: {misfit}"),
                "mend the outputs, or the schema in the manifest",
            )),
        }
    }

    /// The first output that is not `excused` and differs, as in "`id` from 1 to 2".
    pub fn altered(&self, before: &Json, after: &Json, excused: &[String]) -> Option<String> {
        let names =
            [before, after].into_iter().filter_map(Json::as_object).flat_map(|it| it.keys());
        let name = names.filter(|it| !excused.contains(it)).find(|it| before[it] != after[it])?;
        Some(match schema::is_secret(&self.spec.outputs["properties"][name]) {
            true => format!("`{name}`"),
            false => format!("`{name}` from {} to {}", before[name], after[name]),
        })
    }
}
