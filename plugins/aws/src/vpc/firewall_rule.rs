//! One rule in a security group that no `firewall` manages.

use mortise_sdk::attempt::State;
use mortise_sdk::portable::firewall::{self, Rule};
use mortise_sdk::{Finding, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use super::link::{self, Found, Link};
use super::{Id, nothing};
use crate::config::bad_id;
use crate::ec2::rules::{self, Direction, Rules};
use crate::ec2::{client, dry_run, lists};

/// A rule in a security group that was made elsewhere. A `firewall` would remove it as drift.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The ID of the group.
    #[schemars(extend("x-effect" = "replace"))]
    firewall: String,
    /// Whether it is about what goes out, and not what comes in.
    #[serde(default)]
    #[schemars(extend("x-effect" = "replace"))]
    egress: bool,
    /// As in a `firewall`.
    #[schemars(extend("x-effect" = "replace"))]
    rule: Rule,
}

pub const TYPE: ResourceType<Config, Id, State> =
    link::resource_type("firewall-rule").examples(|| {
        let (id, dns) = ("${{ firewall.id }}", json!({ "port": 53, "protocol": "udp" }));
        vec![
            json!({ "firewall": id, "rule": { "port": 8443, "cidr": "10.1.0.0/16" } }),
            json!({ "firewall": id, "egress": true, "rule": dns }),
        ]
    });

impl Config {
    /// The one rule, as a firewall would read it.
    fn rules(&self) -> Result<Rules> {
        let (ingress, tags) = (vec![self.rule.clone()], <_>::default());
        let alone = firewall::Config { ingress, egress: None, network: None, tags };
        alone.ingress().map_err(|mut failure| {
            failure.property = failure.property.map(|it| it.replace("/ingress/0", "/rule"));
            failure
        })
    }

    fn direction(&self) -> Direction {
        if self.egress { Direction::Egress } else { Direction::Ingress }
    }
}

impl Link for Config {
    fn findings(&self) -> Vec<Finding> {
        let findings = [
            bad_id(Some(&self.firewall), "firewall", "sg-", "/firewall"),
            bad_id(self.rule.firewall.as_ref(), "firewall", "sg-", "/rule/firewall"),
            self.rules().err().map(|failure| Finding::of("bad-rule", failure)),
            self.rule.exposure("/rule").filter(|_| !self.egress),
        ];
        findings.into_iter().flatten().collect()
    }

    fn taken(&self) -> (&'static str, String) {
        ("/rule", format!("{} already has this rule", self.firewall))
    }

    fn find(&self) -> Result<Option<Found>> {
        let groups = lists::groups(&[lists::exactly("group-id", &self.firewall)])?;
        let Some(group) = groups.first() else { return Ok(None) };
        let (name, entries) = match self.direction() {
            Direction::Ingress => ("ingress", group.ip_permissions()),
            Direction::Egress => ("egress", group.ip_permissions_egress()),
        };
        let (wanted, actual) = (self.rules()?, rules::from_ec2(entries));
        Ok(wanted.intersection(&actual).next().map(|rule| {
            let (firewall::Peer::Network(peer) | firewall::Peer::Firewall(peer)) = &rule.peer;
            let ports = rule.ports.map(|(first, last)| format!(":{first}-{last}"));
            let traffic = format!("{}{}", rule.protocol, ports.unwrap_or_default());
            let id = format!("{}|{name}|{traffic}|{peer}", self.firewall);
            Found { id, is_changing: false, differences: Vec::new() }
        }))
    }

    fn rehearse(&self) -> Result<Option<Finding>> {
        let (ec2, group) = (client(), nothing("sg"));
        if self.egress {
            let add = ec2.authorize_security_group_egress().group_id(group).dry_run(true);
            return dry_run("AuthorizeSecurityGroupEgress", false, add.send());
        }
        let add = ec2.authorize_security_group_ingress().group_id(group).dry_run(true);
        dry_run("AuthorizeSecurityGroupIngress", false, add.send())
    }

    fn make(&self) -> Result<()> {
        rules::converge(&self.firewall, self.direction(), &Rules::new(), &self.rules()?)
    }

    fn remove(&self, _: &Found) -> Result<()> {
        rules::converge(&self.firewall, self.direction(), &self.rules()?, &Rules::new())
    }
}
