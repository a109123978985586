//! What is known of images and instance types without asking EC2.

use serde::Deserialize;

pub struct Published {
    pub alias: &'static str,
    /// `ARCH` stands for Debian's name of the architecture.
    pub name: &'static str,
    /// An account's ID means nothing in another partition, so each has its own.
    owners: &'static [(Partition, &'static str)],
}

pub const IMAGES: [Published; 2] = [
    Published {
        alias: "debian-12",
        name: "debian-12-ARCH-*",
        owners: &[(Partition::Aws, "136693071363")],
    },
    Published {
        alias: "ubuntu-24.04",
        name: "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-ARCH-server-*",
        owners: &[
            (Partition::Aws, "099720109477"),
            (Partition::AwsUsGov, "513442679011"),
            (Partition::AwsCn, "837727238323"),
        ],
    },
];

pub const SIZES: [(&str, &str); 3] =
    [("small", "t3.small"), ("medium", "t3.medium"), ("large", "t3.large")];

/// How a publisher's image names start, and who logs in to them.
const USERS: [(&str, &str); 13] = [
    ("debian-", "admin"),
    ("ubuntu", "ubuntu"),
    ("al2023-", "ec2-user"),
    ("amzn", "ec2-user"),
    ("rhel-", "ec2-user"),
    ("suse-", "ec2-user"),
    ("almalinux", "ec2-user"),
    ("centos stream 9", "ec2-user"),
    ("freebsd", "ec2-user"),
    ("rocky-", "rocky"),
    ("fedora-cloud-", "fedora"),
    ("fedora-coreos-", "core"),
    ("bitnami-", "bitnami"),
];

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Partition {
    #[default]
    Aws,
    AwsUsGov,
    AwsCn,
    AwsEusc,
    AwsIso,
    AwsIsoB,
    AwsIsoE,
    AwsIsoF,
}

impl Published {
    pub fn owner(&self, partition: Partition) -> Option<&'static str> {
        self.owners.iter().find(|(its, _)| *its == partition).map(|(_, owner)| *owner)
    }
}

pub fn user_of(image_name: &str) -> Option<&'static str> {
    let name = image_name.to_ascii_lowercase();
    USERS.iter().find(|(start, _)| name.starts_with(start)).map(|(_, user)| *user)
}

/// As an image states it. A `g` straight after the generation, as in `m7gd`, marks Graviton.
pub fn architecture(instance_type: &str) -> &'static str {
    let family = instance_type.split('.').next().unwrap_or_default();
    let generation = family.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let options = generation.trim_start_matches(|c: char| c.is_ascii_digit());
    match family {
        "mac1" => "x86_64_mac",
        _ if family.starts_with("mac") => "arm64_mac",
        _ if family == "a1" || options.starts_with('g') || options.contains("-gb") => "arm64",
        _ => "x86_64",
    }
}

/// The first name for a data disk that the instance does not use. `sdf` and `xvdf` are one disk.
pub fn free_device(taken: &[&str]) -> Option<String> {
    let is_taken = |letter: char| {
        let short = taken.iter().map(|name| name.trim_start_matches("/dev/"));
        let mut ends =
            short.filter_map(|name| name.strip_prefix("sd").or(name.strip_prefix("xvd")));
        ends.any(|end| end.trim_end_matches(|c: char| c.is_ascii_digit()).chars().eq([letter]))
    };
    ('f'..='z').find(|letter| !is_taken(*letter)).map(|letter| format!("/dev/sd{letter}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_g_means_graviton_only_after_the_generation() {
        for arm in ["t4g.small", "m7gd.large", "im4gn.large", "g5g.xlarge", "a1.large"] {
            assert_eq!(architecture(arm), "arm64", "{arm}");
        }
        for intel in ["t3.large", "g4dn.xlarge", "gr6.4xlarge", "m7i-flex.large", "u-6tb1.metal"] {
            assert_eq!(architecture(intel), "x86_64", "{intel}");
        }
    }

    #[test]
    fn an_images_name_tells_its_user_or_nothing() {
        assert_eq!(user_of("RHEL-9.4.0_HVM-20240605-x86_64"), Some("ec2-user"));
        assert_eq!(user_of("ubuntu-minimal/images/hvm-ssd/jammy"), Some("ubuntu"));
        assert_eq!(user_of("our-base-on-debian-12"), None);
    }

    #[test]
    fn a_device_is_taken_under_any_of_its_spellings() {
        let taken = ["/dev/xvda", "/dev/xvdf", "sdg", "/dev/sdh1", "/dev/xvdia"];
        assert_eq!(free_device(&taken).as_deref(), Some("/dev/sdi"));
        let all: Vec<_> = ('a'..='z').map(|letter| format!("/dev/sd{letter}")).collect();
        assert_eq!(free_device(&all.iter().map(String::as_str).collect::<Vec<_>>()), None);
    }
}
