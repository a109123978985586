//! What the plugins `aws` and `aws-iam` have in common: whose target it is, and their tags.

pub mod tags;

use mortise_sdk::{Finding, Request};

/// Refuses a type that only AWS has, on a target of another provider.
pub fn elsewhere<C, S>(request: &Request<C, S>) -> Option<Finding> {
    let (kind, target) = (&request.type_name, &request.target);
    (target.provider != "aws").then(|| {
        let message = format!(
            "the type `{kind}` exists only on AWS, and the provider of target `{}` is `{}`",
            target.name, target.provider
        );
        Finding::error("unsupported", message).help("use `--target aws`, or remove this resource")
    })
}
