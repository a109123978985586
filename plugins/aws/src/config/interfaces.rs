//! An instance's `aws.interfaces`.

use mortise_sdk::{Diff, Effect, Failure, Finding, Json, Request, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bad_id;
use super::instance::Instance;

pub const PLACE: &str = "/aws/interfaces";

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Interface {
    /// Its place among the instance's interfaces. At 0, it takes that of the instance's own.
    pub index: u8,
    /// The `id` of an interface that exists, and outlives the instance.
    pub id: Option<String>,
    /// In place of `id`, the subnet of one that is made and deleted with the instance.
    pub subnet: Option<String>,
    /// With `subnet`, the `id` of each of its firewalls.
    pub firewalls: Option<Vec<String>>,
    /// With `subnet`, its address there.
    pub private_ip: Option<String>,
}

impl Instance {
    pub fn interfaces(&self) -> &[Interface] {
        self.aws.interfaces.as_deref().unwrap_or_default()
    }

    /// If not, its subnet and its firewalls are those of a stated interface.
    pub fn has_own_interface(&self) -> bool {
        self.interfaces().iter().all(|it| it.index != 0)
    }
}

pub fn findings<S>(request: &Request<Instance, S>) -> Vec<Finding> {
    let (instance, config) = (&request.config, &request.config.portable);
    let fault = |message: &str, help: &str, at: &str| {
        Finding::error("bad-interface", message).help(help).at(at)
    };
    let mut findings = Vec::new();
    for (n, it) in instance.interfaces().iter().enumerate() {
        let place = format!("{PLACE}/{n}");
        let is_new = it.subnet.is_some() || it.firewalls.is_some() || it.private_ip.is_some();
        if it.id.is_some() == is_new || is_new && it.subnet.is_none() {
            let help = "give only the ID of one that exists, or the subnet for a new one";
            findings.push(fault("this is not one interface", help, &place));
        }
        let index = format!("{place}/index");
        if instance.interfaces()[..n].iter().any(|earlier| earlier.index == it.index) {
            findings.push(fault("two interfaces have this index", "give each its own", &index));
        }
        let has_own = config.subnet.is_some() || !config.firewalls.is_empty();
        if it.index == 0 && (has_own || instance.aws.private_ip.is_some()) {
            let message = "the first interface decides the subnet, firewalls and address";
            findings.push(fault(message, "take those off the instance itself", &index));
        }
        findings.extend(bad_id(it.id.as_ref(), "interface", "eni-", &format!("{place}/id")));
    }
    if config.public == Some(true) && !instance.interfaces().is_empty() {
        let message = "EC2 gives a public address only to an instance with one new interface";
        findings.push(fault(message, "lead an elastic IP to one of its interfaces", "/public"));
    }
    findings
}

/// The new instance would be launched while the old one holds the interface.
pub fn refine(request: &Request<Json, Json>, diff: &Diff) -> Result<()> {
    let [old, new] = [&request.previous, &request.config].map(|config| {
        let interfaces = config["aws"]["interfaces"].as_array().into_iter().flatten();
        interfaces.filter_map(|it| it["id"].as_str()).collect::<Vec<_>>()
    });
    let is_sure = request.unknown.is_empty() && diff.effect() == Some(Effect::Replace);
    match new.iter().find(|id| is_sure && old.contains(id)) {
        None => Ok(()),
        Some(id) => {
            Err(Failure::invalid(format!("its replacement would need {id}, which it holds"))
                .hint("remove the instance in one `up`, and add it again in the next")
                .at(PLACE))
        }
    }
}
