//! Calls to EC2, with its errors as failures and the answers to dry runs as findings.

pub mod images;
pub mod lists;
pub mod rules;
pub mod tagging;
mod transport;

use std::error::Error;

use aws_sdk_ec2::Client;
use aws_sdk_ec2::error::{DisplayErrorContext, ProvideErrorMetadata, SdkError};
use mortise_sdk::{CloudAccess, Failure, FailureKind, Finding, Result};

pub use self::transport::in_a_batch;
use crate::errors;

pub const ACCESS: CloudAccess = CloudAccess {
    cloud: "aws",
    service: "ec2",
    read: &[
        "DescribeAccountAttributes",
        "DescribeAddresses",
        "DescribeAvailabilityZones",
        "DescribeImages",
        "DescribeInstanceAttribute",
        "DescribeInstances",
        "DescribeInternetGateways",
        "DescribeKeyPairs",
        "DescribeNatGateways",
        "DescribeNetworkInterfaces",
        "DescribeRouteTables",
        "DescribeSecurityGroups",
        "DescribeSubnets",
        "DescribeVolumes",
        "DescribeVolumesModifications",
        "DescribeVpcs",
        "GetConsoleOutput",
    ],
    write: &[
        "AllocateAddress",
        "AssignPrivateIpAddresses",
        "AssociateAddress",
        "AssociateRouteTable",
        "AttachInternetGateway",
        "AttachNetworkInterface",
        "AttachVolume",
        "AuthorizeSecurityGroupEgress",
        "AuthorizeSecurityGroupIngress",
        "CreateInternetGateway",
        "CreateNatGateway",
        "CreateNetworkInterface",
        "CreateRoute",
        "CreateRouteTable",
        "CreateSecurityGroup",
        "CreateSubnet",
        "CreateTags",
        "CreateVolume",
        "CreateVpc",
        "DeleteInternetGateway",
        "DeleteKeyPair",
        "DeleteNatGateway",
        "DeleteNetworkInterface",
        "DeleteRoute",
        "DeleteRouteTable",
        "DeleteSecurityGroup",
        "DeleteSubnet",
        "DeleteTags",
        "DeleteVolume",
        "DeleteVpc",
        "DetachInternetGateway",
        "DetachNetworkInterface",
        "DetachVolume",
        "DisassociateAddress",
        "DisassociateRouteTable",
        "ImportKeyPair",
        "ModifyInstanceAttribute",
        "ModifyInstanceMetadataOptions",
        "ModifyNetworkInterfaceAttribute",
        "ModifyVolume",
        "ModifyVpcAttribute",
        "RebootInstances",
        "ReleaseAddress",
        "ReplaceRoute",
        "ReplaceRouteTableAssociation",
        "RevokeSecurityGroupEgress",
        "RevokeSecurityGroupIngress",
        "RunInstances",
        "StartInstances",
        "StopInstances",
        "TerminateInstances",
        "UnassignPrivateIpAddresses",
    ],
};

pub fn client() -> Client {
    thread_local!(static CLIENT: Client = transport::client());
    CLIENT.with(Client::clone)
}

/// Waits for the answer to `action`.
pub fn call<T, E: ProvideErrorMetadata + Error + 'static>(
    action: &str,
    sending: impl Future<Output = Result<T, SdkError<E>>>,
) -> Result<T> {
    transport::block_on(sending).map_err(|error| Refusal::of(&error).failure(action))
}

/// As [`call`], with none if EC2 says that what the call names does not exist.
pub fn call_if_found<T, E: ProvideErrorMetadata + Error + 'static>(
    action: &str,
    sending: impl Future<Output = Result<T, SdkError<E>>>,
) -> Result<Option<T>> {
    match call(action, sending) {
        Err(failure) if failure.kind == FailureKind::NotFound => Ok(None),
        answer => answer.map(Some),
    }
}

/// What a call with `DryRun` says of the real one. `exact` is whether it had all its values.
pub fn dry_run<T, E: ProvideErrorMetadata + Error + 'static>(
    action: &str,
    exact: bool,
    sending: impl Future<Output = Result<T, SdkError<E>>>,
) -> Result<Option<Finding>> {
    match transport::block_on(sending) {
        Ok(_) => Err(Failure::fatal(format!("the endpoint carried out a dry run of {action}"))
            .hint("it is not EC2: delete what it made, which has the tag `mortise:id`")),
        Err(error) => Refusal::of(&error).finding(action, exact),
    }
}

/// An error without its action's type, so that what reads it is compiled once.
struct Refusal<'a> {
    error: &'a (dyn Error + 'static),
    status: Option<u16>,
    code: Option<&'a str>,
    message: &'a str,
}

impl<'a> Refusal<'a> {
    fn of<E: ProvideErrorMetadata + Error + 'static>(error: &'a SdkError<E>) -> Self {
        let status = error.raw_response().map(|response| response.status().as_u16());
        Self { error, status, code: error.code(), message: error.message().unwrap_or_default() }
    }

    fn failure(&self, action: &str) -> Failure {
        let mut causes = std::iter::successors(self.error.source(), |cause| (*cause).source());
        if let Some(transport::Unsent(failure)) = causes.find_map(|cause| cause.downcast_ref()) {
            return failure.clone();
        }
        match (self.status, self.code) {
            (Some(status), Some(code)) => errors::failure(action, status, code, self.message),
            (Some(200..300), None) => {
                Failure::transient(format!("the answer to {action} is unreadable"))
                    .hint("check that the target's endpoint is EC2's")
            }
            (Some(status), None) => {
                errors::failure(action, status, &format!("HTTP {status}"), "it gave no reason")
            }
            (None, _) => {
                let cause = DisplayErrorContext(self.error);
                Failure::fatal(format!("{action} was not sent: {cause}"))
            }
        }
    }

    fn finding(&self, action: &str, exact: bool) -> Result<Option<Finding>> {
        let failure = self.failure(action);
        match (self.status, self.code) {
            (Some(status), Some(code)) => errors::dry_run(status, code, failure, exact),
            _ => Err(failure),
        }
    }
}

/// A field that EC2 always fills in.
pub fn required<'a>(value: Option<&'a str>, what: &str) -> Result<&'a str> {
    value.ok_or_else(|| Failure::transient(format!("EC2's answer has no {what}")))
}
