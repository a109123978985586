//! What each of EC2's error codes means for a step.

use mortise_sdk::{Failure, FailureKind};

/// `not-found` is kept for what may only be slow to appear, since a step waits a little for that.
pub fn failure(action: &str, status: u16, code: &str, message: &str) -> Failure {
    let code = code.strip_prefix("Client.").or(code.strip_prefix("Server.")).unwrap_or(code);
    let (kind, hint) = meaning(status, code, message);
    let mut failure = Failure::new(kind, format!("EC2 refused {action}: {message} ({code})"));
    failure.hint = Some(hint.replace("{action}", action));
    failure.property = property(action, code, message).map(Into::into);
    failure
}

fn meaning(status: u16, code: &str, message: &str) -> (FailureKind, &'static str) {
    use FailureKind::{Conflict, Denied, Fatal, Invalid, NotFound, Throttled, Transient};
    let throttled = (Throttled, "lower the target's `parallel` if this goes on");
    match code {
        "RequestLimitExceeded"
        | "Throttling"
        | "ThrottlingException"
        | "RequestThrottled"
        | "EC2ThrottledException"
        | "RequestResourceCountExceeded" => throttled,

        "UnauthorizedOperation" | "AccessDenied" | "AccessDeniedException" => {
            (Denied, "allow `ec2:{action}`, and `ec2:CreateTags`, in the identity's IAM policy")
        }
        "AuthFailure"
        | "InvalidClientTokenId"
        | "SignatureDoesNotMatch"
        | "IncompleteSignature"
        | "MissingAuthenticationToken"
        | "UnrecognizedClientException" => {
            (Denied, "check the target's credentials and region, and this computer's clock")
        }
        "RequestExpired" | "ExpiredToken" | "RequestTimeTooSkewed" => {
            (Denied, "renew the credentials, and check this computer's clock")
        }
        "OptInRequired" => (Denied, "subscribe the account to the image, the region or EC2"),
        "Blocked" | "PendingVerification" => (Denied, "ask AWS Support about the account"),
        "OperationNotPermitted" => {
            (Denied, "turn off the instance's stop or termination protection")
        }

        "DependencyViolation" | "InvalidGroup.InUse" => {
            (Conflict, "an instance, a network interface or another group's rule still uses it")
        }
        "IncorrectInstanceState" | "IncorrectState" | "InvalidState" | "InvalidInstanceID" => {
            (Conflict, "the instance is still starting or stopping")
        }
        "InvalidIPAddress.InUse" | "Resource.AlreadyAssociated" => {
            (Conflict, "the address is still associated")
        }
        "ConcurrentTagAccess" => (Conflict, "something else is changing its tags"),

        "IdempotentParameterMismatch" | "InvalidGroup.Duplicate" => {
            (Transient, "an earlier attempt made it, and EC2 does not list it yet")
        }
        "InvalidPermission.Duplicate" | "InvalidPermission.NotFound" => {
            (Transient, "EC2 listed rules that were out of date")
        }
        "InsufficientFreeAddressesInSubnet" => (Fatal, "use a subnet that has addresses left"),
        _ if code.starts_with("Insufficient") => {
            (Transient, "EC2 is short of capacity: try another size or availability zone")
        }
        _ if code.ends_with("LimitExceeded") => {
            (Fatal, "free some, or raise the limit in Service Quotas")
        }

        "InvalidKeyPair.NotFound" => {
            (Invalid, "name a key pair of this region, in `key` or the target's `key_name`")
        }
        _ if code.starts_with("InvalidAMIID") => (Invalid, "an image's ID differs by region"),
        "VPCIdNotSpecified" | "DefaultVpcDoesNotExist" | "DefaultSubnetDoesNotExist" => (
            Invalid,
            "there is no default VPC: set `aws.subnet` on instances and `aws.vpc` on firewalls",
        ),
        "Gateway.NotAttached" => (Invalid, "attach an internet gateway to the instance's VPC"),
        "InvalidParameterValue" if message.contains("iamInstanceProfile") => {
            (NotFound, "check the name in `aws.instance_profile`")
        }
        _ if code.ends_with("NotFound") => {
            (NotFound, "check the ID and the target's region; `drift` shows what was deleted")
        }

        _ if status == 429 => throttled,
        _ if status >= 500 || status == 408 => (Transient, "the fault is on EC2's side"),
        _ if matches!(status, 401 | 403) => (Denied, "check the target's credentials"),
        _ if ["Invalid", "Missing", "Unknown", "Unsupported", "Validation"]
            .iter()
            .any(|start| code.starts_with(start)) =>
        {
            (Invalid, "mend the value that EC2 names")
        }
        _ => (Fatal, "check the target's endpoint, and look the code up in the EC2 API reference"),
    }
}

fn property(action: &str, code: &str, message: &str) -> Option<&'static str> {
    let message = message.to_ascii_lowercase();
    let is_about = |subject: &str| code.starts_with(&format!("Invalid{subject}"));
    match action {
        "AuthorizeSecurityGroupIngress" => Some("/ingress"),
        "AuthorizeSecurityGroupEgress" => Some("/egress"),
        "AssociateAddress" if is_about("Instance") => Some("/instance"),
        "RunInstances" | "ModifyInstanceAttribute" if is_about("Group") => Some("/firewalls"),
        _ if is_about("AMIID") => Some("/image"),
        _ if is_about("KeyPair") => Some("/key"),
        _ if is_about("Subnet") => Some("/aws/subnet"),
        _ if is_about("Vpc") => Some("/aws/vpc"),
        _ if message.contains("user data") => Some("/user_data"),
        _ if message.contains("instancetype") || message.contains("instance type") => Some("/size"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use FailureKind::*;

    use super::*;

    #[test]
    fn each_code_has_the_kind_that_decides_its_retry() {
        for (status, code, kind) in [
            (503, "RequestLimitExceeded", Throttled),
            (400, "AddressLimitExceeded", Fatal),
            (403, "Client.UnauthorizedOperation", Denied),
            (400, "RequestExpired", Denied),
            (400, "DependencyViolation", Conflict),
            (400, "IncorrectInstanceState", Conflict),
            (500, "InsufficientInstanceCapacity", Transient),
            (400, "InsufficientFreeAddressesInSubnet", Fatal),
            (500, "InternalError", Transient),
            (400, "InvalidGroup.NotFound", NotFound),
            (400, "InvalidPermission.NotFound", Transient),
            (400, "InvalidAMIID.NotFound", Invalid),
            (400, "InvalidGroupId.Malformed", Invalid),
            (400, "SomethingNew", Fatal),
        ] {
            assert_eq!(failure("RunInstances", status, code, "").kind, kind, "{code}");
        }
    }

    #[test]
    fn a_refusal_names_the_action_and_points_at_the_property() {
        let denied = failure("StopInstances", 403, "UnauthorizedOperation", "No");
        assert!(denied.hint.unwrap().contains("`ec2:StopInstances`"));
        let no_key = failure("RunInstances", 400, "InvalidKeyPair.NotFound", "No");
        assert_eq!(no_key.property.as_deref(), Some("/key"));
    }
}
