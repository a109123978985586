//! Plugins as the engine sees them. `wit/plugin.wit` states the rules that each call keeps.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::files::Files;
pub use crate::finding::Finding;
use crate::machine::Workplace;
use crate::manifest::{Capabilities, Manifest, Step};
use crate::review::Review;
use crate::signals::Signals;
use crate::target::Target;
use crate::{Address, Diagnostic, Digest, Failure, Json, ObjectId, StepKey};

/// The JSON that a call is given.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Request {
    #[serde(rename = "type")]
    pub type_name: String,
    pub name: Address,
    pub deployment: String,
    pub id: ObjectId,
    pub key: StepKey,
    pub replay: bool,
    pub config: Json,
    pub unknown: Vec<String>,
    pub secret: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sketches: BTreeMap<String, String>,
    pub previous: Json,
    pub changed_files: Vec<String>,
    pub state: Json,
    pub import: Option<String>,
    pub target: TargetFacts,
    pub public_key: String,
}

/// All that a plugin learns of its target.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TargetFacts {
    pub name: String,
    pub provider: String,
    pub settings: serde_json::Map<String, Json>,
}

/// What one call could reach, were its plugin granted everything.
#[derive(Clone)]
pub struct Reach {
    pub files: Arc<dyn Files>,
    pub target: Arc<Target>,
    /// The resource's folder on the machine that `on` names.
    pub workplace: Option<Arc<dyn Workplace>>,
    pub signals: Option<Arc<dyn Signals>>,
    pub observer: Arc<dyn Observer>,
}

/// Hears what a call does. It masks secrets itself.
pub trait Observer: Send + Sync {
    fn log(&self, line: &str);
    fn used(&self, call: CapabilityCall);

    /// Asked as a request leaves. False while another process may have taken the run over.
    fn may_act(&self) -> bool {
        true
    }
}

/// One use of a capability, allowed or not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CapabilityCall {
    /// `http`, `cloud`, `exec`, `files` or `signals`.
    pub capability: String,
    /// Such as `ec2:RunInstances`, `GET` or `spawn`.
    pub action: String,
    /// The host, machine or path. Never a query string or a body.
    pub place: String,
    pub allowed: bool,
    /// Such as `200`, `exit 0`, or why it was refused.
    pub outcome: String,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Done { state: Json, outputs: Option<Json> },
    Pending { state: Option<Json>, why: String, wake: Wake },
    Failed { state: Option<Json>, failure: Failure },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wake {
    Delay(Duration),
    Job(String),
    Signal(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Diff {
    pub changes: Vec<Change>,
    pub unknown_outputs: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub property: String,
    pub effect: Effect,
}

/// What changing a property takes, from least to most.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Update,
    Restart,
    Replace,
}

/// An action, as somebody asked for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    pub name: String,
    pub arguments: BTreeMap<String, String>,
}

pub type Metrics = BTreeMap<String, f64>;

/// What `read` saw.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observed {
    pub state: Json,
    pub outputs: Json,
    /// Only the properties that differ from the request's.
    #[serde(default)]
    pub config: serde_json::Map<String, Json>,
}

/// One component. Dropping a call's future stops it.
///
/// A trap, a broken limit or a malformed answer is a failure that names the plugin.
#[async_trait]
pub trait Plugin: Send + Sync {
    fn manifest(&self) -> &Manifest;
    fn digest(&self) -> &Digest;
    /// What it may do now, which can be less than its manifest asks for.
    fn grant(&self) -> Capabilities;
    /// The component, for a deployment to keep.
    async fn bytes(&self) -> Result<Bytes, Failure>;

    async fn validate(&self, request: &Request, reach: &Reach) -> Result<Vec<Finding>, Failure>;
    async fn diff(&self, request: &Request, reach: &Reach) -> Result<Diff, Failure>;
    async fn step(&self, step: Step, request: &Request, reach: &Reach) -> Outcome;
    async fn read(&self, request: &Request, reach: &Reach) -> Result<Option<Observed>, Failure>;
    /// Finds nothing if the plugin does not export it.
    async fn preflight(&self, request: &Request, reach: &Reach) -> Result<Vec<Finding>, Failure>;
    /// Finds nothing if the plugin does not export it.
    async fn review(
        &self,
        request: &Request,
        review: &Review,
        reach: &Reach,
    ) -> Result<Vec<Finding>, Failure>;
    /// What a machine has printed on its console. None if the plugin does not export it.
    async fn console(&self, request: &Request, reach: &Reach) -> Result<Option<String>, Failure>;
    async fn act(&self, action: &Invocation, request: &Request, reach: &Reach) -> Outcome;
    /// None if the object has none, and will have none until its config changes.
    async fn metrics(&self, request: &Request, reach: &Reach) -> Result<Option<Metrics>, Failure>;
    /// Gives the state unchanged if the plugin does not export it.
    async fn migrate(&self, request: &Request, from: &str, reach: &Reach) -> Result<Json, Failure>;
}

/// The plugins that are installed now. One that was handed out keeps working if it is removed.
#[async_trait]
pub trait Plugins: Send + Sync {
    /// Compiles no other built-in plugin to answer.
    async fn named(&self, name: &str) -> Option<Arc<dyn Plugin>>;

    /// Every plugin, and a warning for each file in the directory that is not a usable one.
    async fn all(&self) -> (Vec<Arc<dyn Plugin>>, Vec<Diagnostic>);

    /// A component that a deployment kept, with the grant that its digest was given.
    async fn load(&self, component: Bytes) -> Result<Arc<dyn Plugin>, Failure>;
}
