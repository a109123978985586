//! A third party's plugin that answers to the name of a CloudFormation type. It stores nothing.

use mortise_sdk::{Outcome, Request, ResourceType, done};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A place for objects.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct Config {
    /// What it is called.
    bucket_name: String,
}

#[derive(Serialize, JsonSchema)]
struct Outputs {
    /// What `Ref` gives.
    id: String,
    /// What `Fn::GetAtt` gives for `Arn`.
    #[serde(rename = "Arn")]
    arn: String,
}

const BUCKET: ResourceType<Config, Outputs> =
    ResourceType::new("bucket", create).aliases(&["AWS::S3::Bucket"]);

fn create(request: &Request<Config>) -> Outcome<Outputs> {
    let name = &request.config.bucket_name;
    done((), Outputs { id: name.clone(), arn: format!("arn:aws:s3:::{name}") })
}

mortise_sdk::export! { name: "bucket", types: [BUCKET] }
