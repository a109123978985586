//! Cloud credentials, and the signing of requests with them. Each cloud is a module.

mod aws;

use async_trait::async_trait;
use mortise_model::target::{CloudRequest, Signer, Target};
use mortise_model::{Failure, FailureKind};

/// Finds each target's credentials when they are first needed, and keeps them fresh.
#[derive(Default)]
pub struct Credentials {
    aws: aws::Aws,
}

impl Credentials {
    /// Reads nothing until a request is signed.
    pub fn new() -> Self {
        Self::default()
    }
}

#[async_trait]
impl Signer for Credentials {
    async fn sign(
        &self,
        target: &Target,
        service: &str,
        request: CloudRequest,
    ) -> Result<CloudRequest, Failure> {
        match target.cloud() {
            "aws" => self.aws.sign(target, service, request).await,
            other => {
                let name = &target.name;
                let message =
                    format!("Mortise cannot sign for `{other}`, the cloud of target `{name}`");
                Err(Failure::new(FailureKind::Invalid, message)
                    .hint("set the target's `cloud` in config.toml to one that it knows: aws"))
            }
        }
    }
}
