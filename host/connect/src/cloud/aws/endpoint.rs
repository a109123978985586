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
    let text = target.endpoint.clone().or_else(|| configured(account, service));
    let text = text.unwrap_or_else(|| regional(service, &region));
    match Url::parse(&text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Endpoint { url, region }),
        _ => Err(Failure::new(FailureKind::Invalid, format!("AWS endpoint `{text}` is not a URL"))
            .hint("start the target's `endpoint` or AWS_ENDPOINT_URL with https:// or http://")),
    }
}

fn regional(service: &str, region: &str) -> String {
    let partition = PARTITIONS.iter().find(|(start, _)| region.starts_with(start));
    format!("https://{service}.{region}.{}", partition.map_or("amazonaws.com", |found| found.1))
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
            assert_eq!(super::regional("ec2", region), format!("https://ec2.{region}.{domain}"));
        }
    }
}
