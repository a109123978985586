//! What each refusal means for a step. The status alone does not say: a 409 may be a quota that
//! will never pass or a port that is about to be free, and a 403 a quota or a policy.

use mortise_sdk::FailureKind::{
    self, Conflict, Denied, Fatal, Invalid, NotFound, Throttled, Transient,
};
use mortise_sdk::http::Response;
use mortise_sdk::{Failure, Json};

use super::{Call, Service};
use crate::quota;

/// Of a page that is not the service's own, no more is quoted.
const LONGEST_QUOTE: usize = 300;

struct Refusal {
    status: u16,
    /// The name of Neutron's exception. The other services give none.
    code: String,
    message: String,
    /// It has the service's own form, so it did not come from something on the way there.
    is_own: bool,
}

pub fn failure(call: &Call, response: &Response) -> Failure {
    let (service, refusal) = (call.service.name(), Refusal::of(response));
    let Refusal { status, code, message, .. } = &refusal;
    if let (406, Some(version)) = (status, call.version) {
        return Failure::fatal(format!(
            "this cloud's {service} is older than API version {version}"
        ))
        .hint(format!("{} {} needs that version: {message}", call.method, call.path));
    }
    let (kind, hint) = refusal.meaning(call.service);
    let code = if code.is_empty() { status.to_string() } else { format!("{status} {code}") };
    let message = format!("{service} refused {} {}: {message} ({code})", call.method, call.path);
    let mut failure = Failure::new(kind, message).hint(hint);
    failure.property = refusal.property(call).map(Into::into);
    let trace = response.header("x-openstack-request-id");
    failure.detail = trace.map(|id| format!("the cloud's logs call this request {id}"));
    failure
}

impl Refusal {
    /// Nova, Cinder and Neutron wrap a message in one key. Glance does not, or sends a page.
    fn of(response: &Response) -> Self {
        let body: Json = response.json().unwrap_or_default();
        let mut places = body.as_object().into_iter().flat_map(|it| it.values()).chain([&body]);
        let fault = places.find(|it| it["message"].is_string());
        let message = match fault.and_then(|it| it["message"].as_str()) {
            Some(message) => message.split_whitespace().collect::<Vec<_>>().join(" "),
            None => prose(&String::from_utf8_lossy(&response.body)),
        };
        let code = fault.and_then(|it| it["type"].as_str()).unwrap_or_default().to_owned();
        Self { status: response.status, code, message, is_own: fault.is_some() }
    }

    fn says(&self, words: &str) -> bool {
        self.message.to_ascii_lowercase().contains(words)
    }

    fn meaning(&self, service: Service) -> (FailureKind, &'static str) {
        let in_use = (Conflict, "something that Mortise did not make may still be using it");
        match self.code.as_str() {
            "OverQuota" => return (Fatal, quota::HINT),
            "IpAddressGenerationFailure" | "ExternalIpAddressExhausted" => {
                return (Fatal, "the network has no address left: free one, or use another");
            }
            "NoNetworkAvailable" => return (Fatal, "the cloud has no segment left for a network"),
            "RouterExternalGatewayInUseByFloatingIp" => {
                return (Fatal, "first take the public addresses off the network's instances");
            }
            "ExternalGatewayForFloatingIPNotFound" => {
                return (Invalid, "no router leads from the instance to that external network");
            }
            "PortSecurityAndIPRequiredForSecurityGroups" | "PortSecurityPortHasSecurityGroup" => {
                return (Invalid, "its network has port security off, so it can have no firewall");
            }
            "SecurityGroupCannotRemoveDefault" | "SecurityGroupCannotUpdateDefault" => {
                return (Invalid, "the project's `default` group is Neutron's to keep");
            }
            "SecurityGroupRuleExists" => return (Transient, "an earlier attempt added it"),
            code if code.contains("InUse") => return in_use,
            _ => {}
        }
        match self.status {
            403 | 413 if self.says("quota") || self.says("maximum number of") => {
                (Fatal, quota::HINT)
            }
            413 if service == Service::Cinder => (Fatal, quota::HINT),
            409 if self.says("is locked") => (Denied, "unlock the server"),
            400 if ["status must be", "already attached", "already has a port"]
                .iter()
                .any(|words| self.says(words)) =>
            {
                (Conflict, "an earlier request may still be under way")
            }
            400 if self.says("no valid host") => (Fatal, "the cloud has no room for that size"),
            400 | 413 | 422 => (Invalid, "mend the value that the service names"),
            401 if self.says("image") => {
                (Denied, "the project can no longer use the server's image")
            }
            401 => (Denied, "check the target's credentials with `mortise target test`"),
            403 => (Denied, "the cloud's policy forbids it: the user needs the role `member`"),
            // To believe it would be to take all that exists for deleted.
            404 if !self.is_own && service != Service::Glance => {
                (Fatal, "that is not the service's own answer: check its address in the catalogue")
            }
            404 | 410 => {
                (NotFound, "check the ID and the target's region; `drift` shows what was deleted")
            }
            409 => (Conflict, "it is busy with something else"),
            429 => (Throttled, "lower the target's `parallel` if this goes on"),
            408 | 500 | 502..=504 => (Transient, "the fault is on the cloud's side"),
            _ => (Fatal, "check the service's address in the catalogue, and what the cloud offers"),
        }
    }

    fn property(&self, call: &Call) -> Option<&'static str> {
        let subjects: &[_] = match (call.method, call.path.split('/').nth(1)?) {
            ("GET" | "DELETE", _) => &[],
            (_, "servers") if call.path.ends_with("attachments") => &[("", "/instance")],
            (_, "servers") => &[
                ("key_name", "/key"),
                ("availability zone", "/zone"),
                ("user_data", "/user_data"),
                ("flavor", "/size"),
                ("image", "/image"),
                ("metadata", "/tags"),
            ],
            (_, "ports") => &[("security group", "/firewalls")],
            (_, "subnets") => &[("overlap", "/cidr")],
            (_, "volumes") => &[("availability zone", "/zone"), ("gigabytes", "/size_gb")],
            (_, "os-keypairs") => &[("keypair data", "/public_key")],
            _ => &[],
        };
        subjects.iter().find(|(words, _)| self.says(words)).map(|(_, property)| *property)
    }
}

/// The words of a page, without its markup.
fn prose(page: &str) -> String {
    let texts = page.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text));
    let words = texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    if words.is_empty() {
        "it gave no reason".into()
    } else {
        words.chars().take(LONGEST_QUOTE).collect()
    }
}
