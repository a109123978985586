//! Cloud credentials, and the signing of requests with them. Each cloud is a module.

mod aws;
mod call;
mod openstack;

use std::time::Duration;

use async_trait::async_trait;
use http::HeaderMap;
use mortise_model::target::{Accounts, CloudRequest, CredentialSource, Identity, Signer, Target};
use mortise_model::{Failure, FailureKind};

/// Credentials are read again this often, so that a server sees a rotated key.
const REREAD: Duration = Duration::from_secs(300);
/// Calls that were waiting for a search that failed do not each search again.
const RETRY: Duration = Duration::from_secs(1);

/// Credentials are renewed five minutes before they expire, or half way there if that is later.
fn usable_for(lifetime: Duration) -> Duration {
    lifetime - Duration::from_secs(300).min(lifetime / 2)
}

/// Finds each target's credentials when they are first needed, and keeps them fresh.
#[derive(Default)]
pub struct Credentials {
    aws: aws::Aws,
    openstack: openstack::OpenStack,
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
            "openstack" => self.openstack.sign(target, service, request).await,
            _ => Err(unknown_cloud(target)),
        }
    }

    async fn rejected(&self, target: &Target, sent: &HeaderMap) -> bool {
        let has_token = target.cloud() == "openstack";
        if has_token {
            self.openstack.forget(target, sent).await;
        }
        has_token
    }
}

#[async_trait]
impl Accounts for Credentials {
    async fn source(&self, target: &Target) -> Result<Option<CredentialSource>, Failure> {
        match target.cloud() {
            "aws" => aws::source(target).await.map(Some),
            "openstack" => openstack::OpenStack::source(target).map(Some),
            _ => no_cloud(target),
        }
    }

    async fn identify(&self, target: &Target) -> Result<Option<Identity>, Failure> {
        match target.cloud() {
            "aws" => self.aws.identify(target).await.map(Some),
            "openstack" => self.openstack.identify(target).await.map(Some),
            _ => no_cloud(target),
        }
    }
}

/// A provider need not use a cloud, but a target that names one must name one that exists.
fn no_cloud<T>(target: &Target) -> Result<Option<T>, Failure> {
    if target.cloud.is_none() { Ok(None) } else { Err(unknown_cloud(target)) }
}

fn unknown_cloud(target: &Target) -> Failure {
    let (cloud, name) = (target.cloud(), &target.name);
    let message = format!("Mortise cannot sign for `{cloud}`, the cloud of target `{name}`");
    Failure::new(FailureKind::Invalid, message)
        .hint("set the target's `cloud` in config.toml to one that it knows: aws or openstack")
}
