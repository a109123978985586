use mortise_model::{Diagnostic, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What `check` found.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CheckReport {
    /// No diagnostic is an error.
    pub ok: bool,
    pub format: String,
    pub description: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// Each declared resource once, whatever its `count` or `when`.
    pub resources: Vec<DeclaredResource>,
    pub inputs: Vec<DeclaredInput>,
    #[serde(default)]
    pub outputs: Vec<DeclaredOutput>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DeclaredResource {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// The type as the file wrote it.
    pub source_type: Option<String>,
    pub depends_on: Vec<String>,
}

/// Enough to make a form from.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DeclaredInput {
    pub name: String,
    pub description: Option<String>,
    /// Its type and constraints, as JSON Schema.
    pub schema: Json,
    pub required: bool,
    pub secret: bool,
    /// Null for a secret.
    pub default: Json,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DeclaredOutput {
    pub name: String,
    pub description: Option<String>,
}
