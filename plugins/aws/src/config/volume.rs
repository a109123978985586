//! The config of a volume, and of an instance's root volume.

use std::ops::RangeInclusive;

use mortise_sdk::attempt::State;
use mortise_sdk::portable::volume;
use mortise_sdk::{Finding, Request, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{bad_id, bad_tags};

/// EC2's own default is `gp2`, which costs more and is slower.
pub const USUAL_TYPE: &str = "gp3";

type Bounds = RangeInclusive<u32>;

/// The sizes in GiB and the IOPS of each type. A type that is not here is left to EC2.
const TYPES: [(&str, Bounds, Option<Bounds>); 7] = [
    ("gp2", 1..=16_384, None),
    ("gp3", 1..=65_536, Some(3_000..=80_000)),
    ("io1", 4..=16_384, Some(100..=64_000)),
    ("io2", 4..=65_536, Some(100..=256_000)),
    ("sc1", 125..=16_384, None),
    ("st1", 125..=16_384, None),
    ("standard", 1..=1_024, None),
];

/// An EBS volume.
#[derive(Deserialize, JsonSchema)]
pub struct Volume {
    #[serde(flatten)]
    pub portable: volume::Config,
    /// Settings that only the `aws` provider reads. `type` and `iops` change in place.
    #[serde(default)]
    #[schemars(extend("x-effect" = "replace", "x-alters" = [], "default" = {}))]
    pub aws: Disk,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Disk {
    /// The EBS type, such as `io2`. By default `gp3`, and for a root volume its image's.
    #[serde(rename = "type")]
    #[schemars(extend("x-effect" = "update"))]
    pub kind: Option<String>,
    /// I/O operations a second. `io1` and `io2` need it, and `gp3` may have it.
    #[schemars(extend("x-effect" = "update"))]
    pub iops: Option<u32>,
    /// Whether it must be encrypted. The account may encrypt it anyway.
    pub encrypted: Option<bool>,
    /// The ID, alias or ARN of the KMS key that encrypts it. By default, the account's for EBS.
    pub kms_key: Option<String>,
    /// Its name on an instance, such as `/dev/sdh`, from its next attachment on.
    #[schemars(extend("x-effect" = "update"))]
    pub device: Option<String>,
}

impl Disk {
    /// EC2 takes a key only together with this.
    pub fn encryption(&self) -> Option<bool> {
        (self.encrypted == Some(true) || self.kms_key.is_some()).then_some(true)
    }

    /// `place` points at these settings, and `size` comes with its own.
    pub(super) fn findings(
        &self,
        kind: &str,
        place: &str,
        size: Option<(u32, &str)>,
    ) -> Vec<Finding> {
        let Some((_, sizes, rates)) = TYPES.iter().find(|(name, ..)| *name == kind) else {
            return Vec::new();
        };
        let span = |range: &Bounds| format!("{} to {}", range.start(), range.end());
        let bad = |why: String, help: String, place: String| {
            Finding::error("bad-volume", format!("a `{kind}` volume {why}")).help(help).at(place)
        };
        let size = size.filter(|(size, _)| !sizes.contains(size)).map(|(size, place)| {
            let help = format!("write {}, or use another type", span(sizes));
            bad(format!("cannot have {size} GiB"), help, place.into())
        });
        let iops = match (self.iops, rates) {
            (None, Some(rates)) if kind.starts_with("io") => {
                Some(bad("needs `iops`".into(), format!("write {}", span(rates)), place.into()))
            }
            (Some(iops), Some(rates)) if !rates.contains(&iops) => {
                let help = format!("write {}", span(rates));
                Some(bad(format!("cannot have {iops} IOPS"), help, format!("{place}/iops")))
            }
            (Some(_), None) => {
                let help = "remove it, or use `gp3`, `io1` or `io2`".into();
                Some(bad("takes no `iops`".into(), help, format!("{place}/iops")))
            }
            _ => None,
        };
        size.into_iter().chain(iops).collect()
    }
}

pub fn validate(request: &Request<Volume, State>) -> Result<Vec<Finding>> {
    let Volume { portable: config, aws } = &request.config;
    let mut findings = bad_tags(&request.target, &config.tags, "/tags")?;
    findings.extend(bad_id(config.instance.as_ref(), "instance", "i-", "/instance"));
    if request.is_known("/aws/type") {
        let kind = aws.kind.as_deref().unwrap_or(USUAL_TYPE);
        findings.extend(aws.findings(kind, "/aws", Some((config.size_gb, "/size_gb"))));
    }
    Ok(findings)
}
