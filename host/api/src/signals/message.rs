//! The two forms that a signal is sent in, and the one that it is kept in.
//!
//! Unknown fields are refused, or a misspelt `status` would turn a failure into a success.

use mortise_model::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::body::{Content, JsonBody};

/// What plugins are given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    pub id: String,
    pub status: Status,
    pub reason: String,
    pub data: Json,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schemars(rename = "SignalStatus")]
pub enum Status {
    #[default]
    Success,
    Failure,
}

/// Who sends a signal. The successes of one ID count once.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "SignalId")]
pub enum Id {
    Text(#[schemars(length(min = 1, max = 255))] String),
    Number(i64),
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        match id {
            Id::Text(text) => text,
            Id::Number(number) => number.to_string(),
        }
    }
}

pub trait Form: Content + Into<HeatSignal> {
    /// What to tell a sender whose body is wrong.
    const HELP: &str;
}

/// A signal as `cfn-signal` sends it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct CloudFormationSignal {
    status: Status,
    unique_id: Id,
    reason: Option<String>,
    #[serde(default)]
    data: Json,
}

impl JsonBody for CloudFormationSignal {}

impl Form for CloudFormationSignal {
    const HELP: &str = "PUT takes a JSON object with `Status` (SUCCESS or FAILURE), `UniqueId`, \
        and optionally `Reason` and `Data`; POST takes `status`, `id`, `reason` and `data`";
}

/// A signal as Heat takes it. An empty body is a success.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HeatSignal {
    #[serde(default)]
    status: Status,
    /// By default, the signal's number.
    id: Option<Id>,
    reason: Option<String>,
    #[serde(default)]
    data: Json,
}

impl JsonBody for HeatSignal {}

impl Form for HeatSignal {
    const HELP: &str = "POST takes a JSON object with any of `status` (SUCCESS or FAILURE), `id`, \
        `reason` and `data`; PUT takes `Status`, `UniqueId`, `Reason` and `Data`";
}

impl From<CloudFormationSignal> for HeatSignal {
    fn from(
        CloudFormationSignal { status, unique_id, reason, data }: CloudFormationSignal,
    ) -> Self {
        Self { status, id: Some(unique_id), reason, data }
    }
}

/// The ID is empty if the sender gave none, which no given one is.
impl From<HeatSignal> for Signal {
    fn from(HeatSignal { status, id, reason, data }: HeatSignal) -> Self {
        let id = id.map(String::from).unwrap_or_default();
        Self { id, status, reason: reason.unwrap_or_default(), data }
    }
}

/// The signal is on disk.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "SignalReceipt")]
pub struct Receipt {
    /// The ID that it counts under.
    pub id: String,
    /// That ID had already succeeded, so this one changed nothing.
    pub duplicate: bool,
}
