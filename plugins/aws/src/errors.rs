//! What each of EC2's error codes means for a step.

use mortise_sdk::{Failure, FailureKind, Finding, Result, Severity};

const NOT_ALLOWED: [&str; 3] = ["UnauthorizedOperation", "AccessDenied", "AccessDeniedException"];
const NO_DEFAULT_VPC: [&str; 3] =
    ["VPCIdNotSpecified", "DefaultVpcDoesNotExist", "DefaultSubnetDoesNotExist"];
pub const NO_DEFAULT_VPC_HINT: &str =
    "add a `network` and a `subnet`, and name them in firewalls and instances";
pub const PROFILE: &str = "/aws/instance_profile";

/// `not-found` is kept for what may only be slow to appear, since a step waits a little for that.
pub fn failure(action: &str, status: u16, code: &str, message: &str) -> Failure {
    let code = bare(code);
    let (kind, hint) = in_context(action, code, message).unwrap_or_else(|| meaning(status, code));
    let mut failure = Failure::new(kind, format!("EC2 refused {action}: {message} ({code})"));
    failure.hint = Some(hint.replace("{action}", action));
    failure.property = property(action, code, message).map(Into::into);
    failure
}

/// What the answer to a dry run says of the real call. `exact` is whether it had all its values.
pub fn dry_run(status: u16, code: &str, failure: Failure, exact: bool) -> Result<Option<Finding>> {
    use FailureKind::{Conflict, Denied, NotFound, Throttled, Transient};
    let (name, sure) = match failure.kind {
        _ if bare(code) == "DryRunOperation" => return Ok(None),
        _ if NOT_ALLOWED.contains(&bare(code)) => ("not-allowed", exact),
        Denied | Throttled => return Err(failure),
        Transient if status >= 500 => return Err(failure),
        // What is in the way now need not be by then.
        Conflict | Transient => return Ok(None),
        // It may be new, as a profile that IAM has not passed on yet.
        NotFound => ("not-found", false),
        _ => ("refused", exact),
    };
    let mut finding = Finding::of(name, failure);
    finding.message = format!("in a dry run, {}", finding.message);
    if !sure {
        finding.severity = Severity::Warning;
    }
    Ok(Some(finding))
}

/// For `preflight`: a look-up that failed for the config's fault is a finding.
pub fn as_finding(code: &'static str, failure: Failure) -> Result<Vec<Finding>> {
    if failure.property.is_some() { Ok(vec![Finding::of(code, failure)]) } else { Err(failure) }
}

fn bare(code: &str) -> &str {
    code.strip_prefix("Client.").or(code.strip_prefix("Server.")).unwrap_or(code)
}

/// For the codes that mean different things by action, or that only their message tells apart.
fn in_context(action: &str, code: &str, message: &str) -> Option<(FailureKind, &'static str)> {
    use FailureKind::{Conflict, Denied, Fatal, Invalid, NotFound};
    let says = |text: &str| message.to_ascii_lowercase().contains(text);
    Some(match (action, code) {
        ("RunInstances", "UnauthorizedOperation") => (
            Denied,
            "allow `ec2:RunInstances` and `ec2:CreateTags` on instances and volumes, and \
             `iam:PassRole` for a profile, in the identity's IAM policy",
        ),
        ("RunInstances", "InvalidParameterValue") if is_about_profile(message) => {
            (NotFound, "check the name in `aws.instance_profile`, and that it has a role")
        }
        ("RunInstances", "Unsupported") => (Invalid, "choose another `size`, `zone` or `subnet`"),
        ("RunInstances" | "ModifyInstanceAttribute", _) if says("different networks") => {
            (Invalid, "give each firewall the `network` that the instance's subnet is in")
        }
        ("AttachVolume", "InvalidParameterValue") if says("already in use") => {
            (Conflict, "another volume took that device first")
        }
        (_, "AttachmentLimitExceeded") => (Fatal, "detach a volume, or use a larger size"),
        ("CreateRoute" | "ReplaceRoute", "InvalidParameterValue") if says("different networks") => {
            (NotFound, "EC2 does not list the gateway as attached")
        }
        ("CreateRoute" | "DetachInternetGateway", "Gateway.NotAttached") => {
            (NotFound, "EC2 does not list the gateway as attached")
        }
        ("DetachInternetGateway", "DependencyViolation") => {
            (Conflict, "an instance or a NAT gateway in the network still has a public address")
        }
        ("DeleteRouteTable", "DependencyViolation") => (Conflict, "a subnet still uses it"),
        ("DeleteNetworkInterface", "InvalidParameterValue") if says("in use") => {
            (Conflict, "it is still attached")
        }
        ("CreateNetworkInterface", "InvalidIPAddress.InUse") => {
            (Invalid, "choose an address that nothing in the subnet has")
        }
        ("AssociateAddress", "InvalidInstanceID") if says("multiple interfaces") => {
            (Invalid, "lead it to one of them, with an `address-association`")
        }
        ("DeleteSubnet" | "DeleteVpc", "DependencyViolation") => {
            (Conflict, "an instance, interface, firewall, subnet or route table is still in it")
        }
        _ => return None,
    })
}

fn is_about_profile(message: &str) -> bool {
    message.contains("iamInstanceProfile") || message.contains("no associated IAM Roles")
}

fn meaning(status: u16, code: &str) -> (FailureKind, &'static str) {
    use FailureKind::{Conflict, Denied, Fatal, Invalid, NotFound, Throttled, Transient};
    let throttled = (Throttled, "lower the target's `parallel` if this goes on");
    match code {
        "RequestLimitExceeded"
        | "Throttling"
        | "ThrottlingException"
        | "RequestThrottled"
        | "EC2ThrottledException"
        | "RequestResourceCountExceeded" => throttled,

        _ if NOT_ALLOWED.contains(&code) => {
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
            (Conflict, "the instance or volume is still changing its state")
        }
        "VolumeInUse" => (Conflict, "the volume is still attached"),
        "IncorrectModificationState" => (Conflict, "the volume's last change is still under way"),
        "VolumeModificationRateExceeded" => {
            (Fatal, "EC2 changes a volume only a few times a day: `resume` when it says")
        }
        "InvalidVolume.ZoneMismatch" => (Invalid, "give the instance the volume's `zone`"),
        "InvalidIPAddress.InUse"
        | "InvalidNetworkInterface.InUse"
        | "Resource.AlreadyAssociated" => (Conflict, "it is still associated or attached"),
        "ConcurrentTagAccess" => (Conflict, "something else is changing its tags"),

        "IdempotentParameterMismatch" | "InvalidGroup.Duplicate" | "InvalidKeyPair.Duplicate" => {
            (Transient, "an earlier attempt made it, and EC2 does not list it yet")
        }
        "InvalidPermission.Duplicate" | "InvalidPermission.NotFound" | "RouteAlreadyExists" => {
            (Transient, "EC2 listed rules or routes that were out of date")
        }
        "InsufficientFreeAddressesInSubnet" => (Fatal, "use a subnet that has addresses left"),
        _ if code.starts_with("Insufficient") => {
            (Transient, "EC2 is short of capacity: try another size or availability zone")
        }
        _ if code.ends_with("LimitExceeded") => {
            (Fatal, "free some, or raise the limit in Service Quotas")
        }

        "InvalidKeyPair.NotFound" => {
            (NotFound, "name a key pair of this region, in `key` or the target's `key_name`")
        }
        _ if code.starts_with("InvalidAMIID") => (Invalid, "an image's ID differs by region"),
        _ if NO_DEFAULT_VPC.contains(&code) => (Invalid, NO_DEFAULT_VPC_HINT),
        "Gateway.NotAttached" => (Invalid, "set `internet: true` on the instance's network"),
        "InvalidSubnet.Conflict" => (Invalid, "choose a range that no other subnet overlaps"),
        "InvalidSubnet.Range" => (Invalid, "choose a range within the network's"),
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
    let says = |text: &str| message.to_ascii_lowercase().contains(text);
    let is_about = |subject: &str| code.starts_with(&format!("Invalid{subject}"));
    Some(match action {
        "AuthorizeSecurityGroupIngress" => "/ingress",
        "AuthorizeSecurityGroupEgress" => "/egress",
        "DetachInternetGateway" => "/internet",
        "AssociateAddress" | "AttachVolume" if is_about("Instance") => "/instance",
        "ImportKeyPair" if is_about("Key") => "/public_key",
        "CreateSubnet" | "CreateVpc" if is_about("Subnet.") || is_about("Vpc.") => "/cidr",
        "CreateSecurityGroup" if NO_DEFAULT_VPC.contains(&code) => "/network",
        "CreateSecurityGroup" | "CreateSubnet" if is_about("Vpc") => "/network",
        "RunInstances" | "ModifyInstanceAttribute" => match code {
            _ if is_about("Group") || says("different networks") => "/firewalls",
            _ if is_about("AMIID") => "/image",
            _ if is_about("KeyPair") => "/key",
            _ if is_about("Subnet") || NO_DEFAULT_VPC.contains(&code) => "/subnet",
            _ if is_about_profile(message) => PROFILE,
            "InvalidBlockDeviceMapping" => "/disk_gb",
            _ if says("user data") => "/user_data",
            _ if says("instancetype") || says("instance type") => "/size",
            _ if says("availability") => "/zone",
            _ => return None,
        },
        _ if is_about("Zone") || says("availabilityzone") => "/zone",
        _ => return None,
    })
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
            (400, "InvalidKeyPair.NotFound", NotFound),
            (400, "InvalidKeyPair.Duplicate", Transient),
            (400, "VolumeInUse", Conflict),
            (400, "IncorrectModificationState", Conflict),
            (400, "VolumeModificationRateExceeded", Fatal),
            (500, "InsufficientVolumeCapacity", Transient),
            (400, "RouteAlreadyExists", Transient),
            (400, "VpcLimitExceeded", Fatal),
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

    #[test]
    fn one_code_is_told_apart_by_its_action_and_message() {
        let value = |action, message| failure(action, 400, "InvalidParameterValue", message).kind;
        assert_eq!(value("AttachVolume", "Attachment point /dev/sdf is already in use"), Conflict);
        assert_eq!(value("AttachVolume", "Value (sda) for parameter device is invalid"), Invalid);
        assert_eq!(value("RunInstances", "parameter iamInstanceProfile.arn is invalid"), NotFound);
        let gateway = |action| failure(action, 400, "Gateway.NotAttached", "").kind;
        assert_eq!(gateway("DetachInternetGateway"), NotFound);
        assert_eq!(gateway("AssociateAddress"), Invalid);
    }

    #[test]
    fn a_dry_run_stops_a_plan_only_where_the_real_call_must_fail() {
        let verdict = |status, code, exact| {
            let found = dry_run(status, code, failure("CreateVpc", status, code, ""), exact);
            found.map(|finding| finding.map(|it| it.severity)).map_err(|failure| failure.kind)
        };
        assert_eq!(verdict(412, "DryRunOperation", true), Ok(None));
        assert_eq!(verdict(403, "UnauthorizedOperation", true), Ok(Some(Severity::Error)));
        assert_eq!(verdict(403, "UnauthorizedOperation", false), Ok(Some(Severity::Warning)));
        assert_eq!(verdict(400, "InvalidGroup.NotFound", true), Ok(Some(Severity::Warning)));
        assert_eq!(verdict(401, "AuthFailure", true), Err(Denied));
        assert_eq!(verdict(503, "RequestLimitExceeded", true), Err(Throttled));
    }
}
