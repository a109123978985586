//! Where a request for an AWS service goes.

use aws_runtime::env_config::EnvConfigValue;
use mortise_model::target::Target;
use mortise_model::{Failure, FailureKind};
use url::Url;

use super::sources::Account;
use crate::variable;

/// The domain of each partition that has its own, by how its regions' names start.
const PARTITIONS: [(&str, &str); 6] = [
    ("cn-", "amazonaws.com.cn"),
    ("eusc-", "amazonaws.eu"),
    ("us-iso-", "c2s.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov"),
    ("eu-isoe-", "cloud.adc-e.uk"),
    ("us-isof-", "csp.hci.ic.gov"),
];

/// IAM has one address for a whole partition, and is signed for in one region of it. By how the
/// names of the partition's regions start: that region, and the address without its domain.
const IAM: [(&str, &str, &str); 7] = [
    ("cn-", "cn-north-1", "iam.cn-north-1"),
    ("us-gov-", "us-gov-west-1", "iam.us-gov"),
    ("eusc-", "eusc-de-east-1", "iam.eusc-de-east-1"),
    ("us-iso-", "us-iso-east-1", "iam.us-iso-east-1"),
    ("us-isob-", "us-isob-east-1", "iam.us-isob-east-1"),
    ("eu-isoe-", "eu-isoe-west-1", "iam.eu-isoe-west-1"),
    ("us-isof-", "us-isof-south-1", "iam.us-isof-south-1"),
];

pub(super) struct Endpoint {
    pub url: Url,
    pub region: String,
}

pub(super) fn resolve(
    target: &Target,
    account: &Account,
    service: &str,
) -> Result<Endpoint, Failure> {
    let region = account.region.clone();
    // Both become part of a host name, and the service's name comes from a plugin.
    for (what, name, example) in [("region", &*region, "eu-west-1"), ("service", service, "ec2")] {
        let fits = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        if name.is_empty() || !name.chars().all(fits) {
            return Err(Failure::new(
                FailureKind::Invalid,
                format!("`{name}` is not an AWS {what}"),
            )
            .hint(format!("use a name like `{example}`")));
        }
    }
    let stated = target.endpoint.clone().filter(|url| service == "ec2" || !is_ec2s(url));
    let (usual, region) = usual(service, &region);
    let text = stated.or_else(|| configured(account, service)).unwrap_or(usual);
    match Url::parse(&text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Endpoint { url, region }),
        _ => Err(Failure::new(FailureKind::Invalid, format!("AWS endpoint `{text}` is not a URL"))
            .hint("start the target's `endpoint` or AWS_ENDPOINT_URL with https:// or http://")),
    }
}

/// A simulator serves everything at one address, but EC2's own addresses serve only EC2.
fn is_ec2s(url: &str) -> bool {
    url.split(['/', '.']).any(|part| ["ec2", "ec2-fips"].contains(&part))
}

/// AWS's own address for the service, and the region to sign for.
fn usual(service: &str, region: &str) -> (String, String) {
    let partition = PARTITIONS.iter().find(|(start, _)| region.starts_with(start));
    let domain = partition.map_or("amazonaws.com", |found| found.1);
    if service != "iam" {
        return (format!("https://{service}.{region}.{domain}"), region.into());
    }
    let partition = IAM.iter().find(|(start, ..)| region.starts_with(start));
    let (home, name) = partition.map_or(("us-east-1", "iam"), |found| (found.1, found.2));
    (format!("https://{name}.{domain}"), home.into())
}

/// The variables come before the profile, and in each the service's own setting comes first.
fn configured(account: &Account, service: &str) -> Option<String> {
    let ignore = variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS");
    let ignore = ignore.as_deref().or(account.profiles.get("ignore_configured_endpoint_urls"));
    if ignore.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return None;
    }
    let setting = EnvConfigValue::new().env("AWS_ENDPOINT_URL").profile("endpoint_url");
    let environment = Default::default();
    let (url, _) = setting.service_id(service).load(&environment, Some(&account.profiles))?;
    Some(url.into_owned()).filter(|url| !url.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_region_is_in_its_partitions_domain() {
        for (region, domain) in [
            ("eu-west-1", "amazonaws.com"),
            ("il-central-1", "amazonaws.com"),
            ("us-gov-west-1", "amazonaws.com"),
            ("cn-northwest-1", "amazonaws.com.cn"),
            ("eusc-de-east-1", "amazonaws.eu"),
            ("us-iso-east-1", "c2s.ic.gov"),
            ("us-isob-east-1", "sc2s.sgov.gov"),
            ("eu-isoe-west-1", "cloud.adc-e.uk"),
            ("us-isof-south-1", "csp.hci.ic.gov"),
        ] {
            assert_eq!(super::usual("ec2", region).0, format!("https://ec2.{region}.{domain}"));
        }
    }
}
