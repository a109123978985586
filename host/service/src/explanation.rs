use mortise_model::{Address, Diagnostic};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Run;

/// Why a deployment's last run failed. If that was undone, it is about the run that failed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    pub run: Run,
    /// Each once, earliest first. Empty if nothing failed.
    pub causes: Vec<Cause>,
    /// The likeliest comes first.
    pub next: Vec<NextCommand>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    /// The first resource to fail of it. Null if it was the run itself that failed.
    pub resource: Option<Address>,
    pub step: Option<String>,
    pub error: Diagnostic,
    /// The last things that were done for the resource, waited for, or tried again.
    pub tried: Vec<String>,
    /// The last lines that its scripts printed, unless the error has them.
    pub output: Vec<String>,
    /// Of the machines whose boot could explain it.
    pub consoles: Vec<Console>,
    /// The other resources that failed of it.
    pub alike: Vec<Address>,
    /// The resources that were not begun because of it.
    pub blocked: Vec<Address>,
}

/// The end of a machine's console output, as its cloud has it now.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Console {
    pub machine: Address,
    pub lines: Vec<String>,
    /// Why it could not be read.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NextCommand {
    pub command: String,
    pub why: String,
}
