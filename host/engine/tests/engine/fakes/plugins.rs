//! The two plugins: what they say of themselves, and their calls that change nothing.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use bytes::Bytes;
use mortise_model::manifest::{Capabilities, Manifest, Step};
use mortise_model::plugin::{
    Change, Diff, Finding, Invocation, Metrics, Observed, Outcome, Plugin, Plugins, Reach, Request,
};
use mortise_model::review::Review;
use mortise_model::{Diagnostic, Digest, Failure, FailureKind, Json};
use serde::Deserialize;
use serde_json::json;

use super::script::SCRIPTS;
use super::{Link, provider, script};

static MANIFESTS: LazyLock<[(Manifest, Digest); 2]> = LazyLock::new(|| {
    let (update, replace) = (json!({ "x-effect": "update" }), json!({ "x-effect": "replace" }));
    let restart = |output: &str| json!({ "x-effect": "restart", "x-alters": output });
    let thing = |config: Json, machine: bool| {
        json!({
            "config": { "properties": config },
            // `diff` never owns up to altering `label`, which is how a run comes to exceed its plan.
            "outputs": { "properties": { "id": {}, "label": {}, "login": {} } },
            "steps": ["create", "update", "delete"],
            "hooks": ["read"],
            "machine": machine,
        })
    };
    let instance =
        json!({ "label": update, "image": replace, "size": restart("login"), "firewalls": update });
    let firewall = json!({
        "label": update,
        "network": replace,
        "port": { "type": "integer", "x-effect": "update" },
        "allow": { "x-effect": "update", "x-late": true },
    });
    let cloud = json!({
        "name": "cloud",
        "version": "1.0.0",
        "capabilities": { "ssh_machines": true, "clouds": [{ "cloud": "sky", "service": "all" }] },
        "types": {
            "instance": thing(instance, true),
            "address": thing(json!({ "label": update, "instance": update }), false),
            "firewall": thing(firewall, false),
        },
    });
    let script = json!({
        "name": "script",
        "version": "1.0.0",
        "capabilities": { "exec": true },
        "types": { "script": {
            "config": { "properties": {
                "create": replace, "configure": restart("stamp"), "start": restart("stamp"),
                "stop": update, "delete": update, "env": restart("stamp"),
            } },
            "outputs": { "properties": { "stamp": {} } },
            "steps": ["create", "configure", "start", "stop", "update", "delete"],
            "hooks": ["validate"],
            "needs_machine": true,
            "delete_first": true,
        } },
    });
    [cloud, script].map(|json| {
        let manifest = Manifest::deserialize(json).unwrap();
        let digest = Digest::of(manifest.name.as_bytes());
        (manifest, digest)
    })
});

struct Fake {
    link: Link,
    manifest: &'static Manifest,
    digest: &'static Digest,
}

#[async_trait]
impl Plugins for Link {
    async fn named(&self, name: &str) -> Option<Arc<dyn Plugin>> {
        self.all().await.0.into_iter().find(|plugin| plugin.manifest().name == name)
    }

    async fn all(&self) -> (Vec<Arc<dyn Plugin>>, Vec<Diagnostic>) {
        let plugins = MANIFESTS.iter().map(|(manifest, digest)| {
            Arc::new(Fake { link: self.clone(), manifest, digest }) as Arc<dyn Plugin>
        });
        (plugins.collect(), Vec::new())
    }

    async fn load(&self, component: Bytes) -> Result<Arc<dyn Plugin>, Failure> {
        let plugin = self.named(&String::from_utf8_lossy(&component)).await;
        plugin.ok_or_else(|| Failure::new(FailureKind::Fatal, "it is no plugin"))
    }
}

#[async_trait]
impl Plugin for Fake {
    fn manifest(&self) -> &Manifest {
        self.manifest
    }

    fn digest(&self) -> &Digest {
        self.digest
    }

    fn grant(&self) -> Capabilities {
        self.manifest.capabilities.clone()
    }

    async fn bytes(&self) -> Result<Bytes, Failure> {
        Ok(self.manifest.name.clone().into())
    }

    async fn validate(&self, request: &Request, reach: &Reach) -> Result<Vec<Finding>, Failure> {
        for path in SCRIPTS.iter().filter_map(|step| request.config[step.as_str()].as_str()) {
            reach.files.read(path)?;
        }
        Ok(Vec::new())
    }

    async fn diff(&self, request: &Request, _: &Reach) -> Result<Diff, Failure> {
        let mut diff = Diff::default();
        let properties = &self.manifest.types[&request.type_name].config["properties"];
        for (name, schema) in properties.as_object().unwrap() {
            let value = &request.config[name];
            if *value != request.previous[name]
                || request.unknown.iter().any(|it| it.split('/').nth(1) == Some(name))
                || request.changed_files.iter().any(|file| value == file)
            {
                let effect = Deserialize::deserialize(&schema["x-effect"]).unwrap();
                diff.changes.push(Change { property: name.clone(), effect });
                diff.unknown_outputs.extend(schema["x-alters"].as_str().map(str::to_owned));
            }
        }
        Ok(diff)
    }

    async fn step(&self, step: Step, request: &Request, reach: &Reach) -> Outcome {
        self.link.act(|world| world.saw_step(step, request)).await;
        let outcome = match request.type_name.as_str() {
            "script" => script::step(step, request, reach).await,
            _ => provider::step(&self.link, step, request).await,
        };
        if matches!(outcome, Outcome::Done { .. }) {
            self.link.act(|world| world.saw_step_done(step, request)).await;
        }
        outcome
    }

    async fn read(&self, request: &Request, _: &Reach) -> Result<Option<Observed>, Failure> {
        provider::read(&self.link, request).await
    }

    async fn preflight(&self, _: &Request, _: &Reach) -> Result<Vec<Finding>, Failure> {
        Ok(Vec::new())
    }

    async fn review(&self, _: &Request, _: &Review, _: &Reach) -> Result<Vec<Finding>, Failure> {
        Ok(Vec::new())
    }

    async fn console(&self, _: &Request, _: &Reach) -> Result<Option<String>, Failure> {
        Ok(None)
    }

    async fn act(&self, _: &Invocation, _: &Request, _: &Reach) -> Outcome {
        unimplemented!("no fake type has an action")
    }

    async fn metrics(&self, _: &Request, _: &Reach) -> Result<Option<Metrics>, Failure> {
        Ok(None)
    }

    async fn migrate(&self, request: &Request, _: &str, _: &Reach) -> Result<Json, Failure> {
        Ok(request.state.clone())
    }
}
