//! The config of an instance.

use mortise_sdk::attempt::State;
use mortise_sdk::portable::instance::{self, user_data_size};
use mortise_sdk::{Diff, Effect, Failure, Finding, Json, Request, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::interfaces::{self, Interface};
use super::volume::Disk;
use super::{bad_id, bad_tags};
use crate::catalogue::architecture;
use crate::settings::{Image, Settings};

/// In bytes, before base64.
const MOST_USER_DATA: usize = 16_384;

/// An EC2 instance, which other resources can be `on`.
#[derive(Deserialize, JsonSchema)]
pub struct Instance {
    #[serde(flatten)]
    pub portable: instance::Config,
    /// Settings that only the `aws` provider reads. `imds_v1` and `imds_hops` change in place.
    #[serde(default)]
    #[schemars(extend("x-effect" = "replace", "x-alters" = [], "default" = {}))]
    pub aws: Extras,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Extras {
    /// An image to look for, which takes the place of `image` on AWS.
    pub image: Option<ImageSearch>,
    /// Who logs in. By default, whom the target or the image's name says.
    pub user: Option<String>,
    /// Its root volume, whose size is `disk_gb`.
    pub root: Option<Disk>,
    /// The name or ARN of its IAM instance profile.
    pub instance_profile: Option<String>,
    /// Whether the metadata service also answers without a token. By default it does not.
    #[schemars(extend("x-effect" = "update"))]
    pub imds_v1: Option<bool>,
    /// How many hops a metadata token travels. A container needs 2.
    #[schemars(range(min = 1, max = 64), extend("x-effect" = "update"))]
    pub imds_hops: Option<u8>,
    /// With no `imds_v1`, whether the image and the account decide that.
    pub imds_inherit: Option<bool>,
    /// More disks, which are made with it.
    pub disks: Option<Vec<ExtraDisk>>,
    /// Its address in its subnet. By default, any free one.
    pub private_ip: Option<String>,
    /// Whether it may pass on traffic that is not its own, as a NAT instance does.
    pub forwards: Option<bool>,
    /// Whether CloudWatch gets its metrics every minute.
    pub monitoring: Option<bool>,
    /// Whether it has bandwidth of its own for EBS. By default, as its size has.
    pub ebs_optimized: Option<bool>,
    /// `standard` or `unlimited`, for a burstable size.
    pub cpu_credits: Option<String>,
    /// The name of its placement group.
    pub placement_group: Option<String>,
    /// `default`, `dedicated` or `host`.
    pub tenancy: Option<String>,
    /// Network interfaces to launch it with, besides its own or in its place.
    pub interfaces: Option<Vec<Interface>>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ExtraDisk {
    #[serde(flatten)]
    pub volume: Disk,
    /// Its size in GiB. By default, that of its snapshot.
    pub size_gb: Option<u32>,
    /// The ID of the snapshot that it starts from.
    pub snapshot: Option<String>,
    /// Whether it outlives the instance. Mortise then knows nothing more of it.
    pub keep: Option<bool>,
    /// In place of an EBS volume, a disk of the host's own, such as `ephemeral0`.
    pub instance_store: Option<String>,
    /// Leaves out the disk that the image has under this device.
    pub omit: Option<bool>,
}

impl ExtraDisk {
    fn findings(&self, place: &str) -> Vec<Finding> {
        if self.volume.device.is_none() {
            let nameless = Finding::error("bad-volume", "this disk has no `device`");
            return vec![nameless.help("name one, such as `/dev/sdf`").at(place)];
        }
        let size_place = format!("{place}/size_gb");
        let size = self.size_gb.map(|size| (size, size_place.as_str()));
        let kind = self.volume.kind.as_deref();
        kind.map(|kind| self.volume.findings(kind, place, size)).unwrap_or_default()
    }
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ImageSearch {
    /// An account's ID in quotes, `self` or `amazon`. Anyone may publish an image of any name.
    #[schemars(length(min = 1))]
    pub owner: String,
    /// A pattern with `*` and `?`. The newest image that fits it and the size is taken.
    #[schemars(length(min = 1))]
    pub name: String,
}

impl Instance {
    pub fn image<'a>(&'a self, settings: &'a Settings, architecture: &str) -> Result<Image<'a>> {
        match &self.aws.image {
            Some(ImageSearch { owner, name }) => Ok(Image::Search { owner, name: name.clone() }),
            None => settings.image(&self.portable.image, architecture),
        }
    }

    /// Points at what names the image.
    pub fn image_property(&self) -> &'static str {
        if self.aws.image.is_some() { "/aws/image" } else { "/image" }
    }

    /// Who logs in, if that is known without the image's name.
    pub fn user(&self, settings: &Settings) -> Option<String> {
        let usual = || settings.user(&self.portable.image).filter(|_| self.aws.image.is_none());
        self.aws.user.clone().or_else(usual)
    }

    /// With none, it gets a key pair of its own.
    pub fn key<'a>(&'a self, settings: &'a Settings) -> Option<&'a str> {
        self.portable.key.as_deref().or(settings.key_name.as_deref())
    }
}

pub fn validate(request: &Request<Instance, State>) -> Result<Vec<Finding>> {
    let Instance { portable: config, aws } = &request.config;
    let settings: Settings = request.target.settings()?;
    let image = request.config.image(&settings, "x86_64");
    let faults = [
        ("unknown-image", image.err().filter(|_| request.is_known("/aws/image"))),
        ("unknown-size", settings.instance_type(&config.size).err()),
    ];
    let mut findings: Vec<_> =
        faults.into_iter().filter_map(|(code, why)| Some(Finding::of(code, why?))).collect();
    findings.extend(user_data_size(request, config, "EC2", MOST_USER_DATA));
    for (n, name) in config.firewalls.iter().enumerate().filter(|it| !it.1.starts_with("sg-")) {
        let message =
            format!("`{name}` is no ID, and is taken for the name of a group that exists");
        let help = "for a firewall that is made with the instance, use its output `id`";
        let warning = Finding::warning("group-by-name", message).help(help);
        findings.push(warning.at(format!("/firewalls/{n}")));
    }
    for (n, disk) in aws.disks.iter().flatten().enumerate() {
        let place = format!("/aws/disks/{n}");
        findings.extend(disk.findings(&place).into_iter().filter(|_| request.is_known(&place)));
    }
    findings.extend(mortise_lint::user_data(request, config.user_data.as_deref()));
    findings.extend(interfaces::findings(request));
    findings.extend(bad_id(config.subnet.as_ref(), "subnet", "subnet-", "/subnet"));
    findings.extend(bad_tags(&request.target, &config.tags, "/tags")?);
    let root = aws.root.clone().unwrap_or_default();
    match root.kind.as_deref() {
        Some(kind @ ("sc1" | "st1")) => findings.push(
            Finding::error("bad-volume", format!("an instance cannot boot from `{kind}`"))
                .help("use `gp3`, and add a `volume` of that type")
                .at("/aws/root/type"),
        ),
        Some(kind) => {
            let size = config.disk_gb.map(|size| (size, "/disk_gb"));
            findings.extend(root.findings(kind, "/aws/root", size));
        }
        None => {}
    }
    Ok(findings)
}

pub fn refine(request: &Request<Json, Json>, diff: &mut Diff) -> Result<()> {
    interfaces::refine(request, diff)?;
    if diff.effect() != Some(Effect::Restart) || !request.is_known("/size") {
        return Ok(());
    }
    let settings: Settings = request.target.settings()?;
    let [old, new] = [&request.previous, &request.config]
        .map(|config| settings.instance_type(config["size"].as_str().unwrap_or("small")));
    match (old, new) {
        (Ok(old), Ok(new)) => check_resize(old, new),
        // `validate` reports a size that means nothing.
        _ => Ok(()),
    }
}

/// EC2 would refuse it only once the instance had been stopped.
pub fn check_resize(old: &str, new: &str) -> Result<()> {
    let (from, to) = (architecture(old), architecture(new));
    if from == to {
        return Ok(());
    }
    Err(Failure::invalid(format!(
        "a `{old}` is {from}, and cannot become a `{new}`, which is {to}"
    ))
    .hint("its disk would not boot: rename the resource, so that it is made anew")
    .at("/size"))
}
