//! Where a request for an OpenStack service goes.

use std::collections::BTreeSet;

use mortise_model::{Failure, FailureKind};
use serde::Deserialize;
use url::Url;

use super::options::Options;

/// The version that plugins speak to a service, and the service's other names, best first.
const KNOWN: [(&str, &str, &[&str]); 4] = [
    ("compute", "v2.1", &[]),
    ("network", "v2.0", &[]),
    ("image", "v2", &[]),
    ("block-storage", "v3", &["volumev3", "block-store", "volume"]),
];

#[derive(Default, Deserialize)]
pub(super) struct Catalogue(Vec<Service>);

#[derive(Deserialize)]
struct Service {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    endpoints: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    interface: String,
    region_id: Option<String>,
    region: Option<String>,
    url: String,
}

pub(super) struct Endpoint {
    /// With its version, and with no slash at the end.
    pub url: String,
    pub region: Option<String>,
}

impl Listed {
    fn region(&self) -> Option<&str> {
        self.region_id.as_deref().or(self.region.as_deref())
    }
}

impl Catalogue {
    /// Each service once, by the name that a plugin would use.
    pub fn services(&self) -> BTreeSet<&str> {
        let offered = self.0.iter().filter(|service| !service.endpoints.is_empty());
        let names = offered.map(|Service { kind, .. }| {
            let known = KNOWN.iter().find(|(_, _, others)| others.contains(&kind.as_str()));
            known.map_or(kind.as_str(), |(name, ..)| name)
        });
        names.collect()
    }

    pub fn endpoint(
        &self,
        options: &Options,
        service: &str,
        project: &str,
    ) -> Result<Endpoint, Failure> {
        let known = KNOWN.iter().find(|(name, ..)| *name == service);
        let names = [&[service][..], known.map_or(&[][..], |known| known.2)].concat();
        let own = |option: &str| {
            let mut keys = names.iter().map(|name| format!("{}_{option}", name.replace('-', "_")));
            keys.find(|key| options.has(key))
        };
        let setting = |option: &str| options.get(own(option).as_deref().unwrap_or(option));
        let region = setting("region_name")?;
        let (url, region) = match own("endpoint_override") {
            Some(key) => {
                let url = web_address(&options.need(&key)?.replace("%(project_id)s", project));
                let wrong =
                    || options.wrong(&key, "is not a plain URL").hint("start it with https://");
                (url.ok_or_else(wrong)?, region)
            }
            None => {
                let interface = setting("interface")?.unwrap_or("public");
                let listed =
                    self.listed(options, &names, region, interface.trim_end_matches("URL"))?;
                let url = web_address(&listed.url).ok_or_else(|| {
                    invalid(format!("the catalogue's address for `{service}` is not a plain URL"))
                        .hint("tell the cloud's operator")
                })?;
                (url, listed.region())
            }
        };
        // A project's ID may follow the version.
        let versioned = url.path().trim_end_matches('/').rsplit('/').take(2).any(version_in);
        let base = url.as_str().trim_end_matches('/');
        let url = match known {
            Some((_, version, _)) if !versioned => format!("{base}/{version}"),
            _ => base.to_owned(),
        };
        Ok(Endpoint { url, region: region.map(Into::into) })
    }

    fn listed(
        &self,
        options: &Options,
        names: &[&str],
        region: Option<&str>,
        interface: &str,
    ) -> Result<&Listed, Failure> {
        let service = names[0];
        let of_kind = |name| self.0.iter().filter(move |service| service.kind == name);
        let all: Vec<_> =
            names.iter().copied().flat_map(of_kind).flat_map(|it| &it.endpoints).collect();
        if all.is_empty() {
            return Err(invalid(format!("the cloud's catalogue has no `{service}` service"))
                .hint(format!("it has: {}", joined(self.services()))));
        }
        let regions = |of: &[&Listed]| -> BTreeSet<_> {
            of.iter().map(|it| it.region().unwrap_or("(none)").to_owned()).collect()
        };
        let choose_region = |among: &[&Listed]| {
            let (how, among) = (options.how_to_set("region_name"), joined(regions(among)));
            format!("set the target's `region`, or {how}, to one of: {among}")
        };
        let here: Vec<_> =
            all.iter().copied().filter(|it| region.is_none() || it.region() == region).collect();
        if let (Some(region), []) = (region, &here[..]) {
            let message = format!("the cloud has no `{service}` service in region `{region}`");
            return Err(invalid(message).hint(choose_region(&all)));
        }
        let fitting: Vec<_> = here.iter().copied().filter(|it| it.interface == interface).collect();
        // The catalogue's order can change, and a deployment must stay in one region.
        if regions(&fitting).len() > 1 {
            let message =
                format!("the cloud has `{service}` in several regions, and none is chosen");
            return Err(invalid(message).hint(choose_region(&fitting)));
        }
        fitting.first().copied().ok_or_else(|| {
            let among = joined(here.iter().map(|it| it.interface.as_str()).collect());
            invalid(format!("the cloud's `{service}` service has no `{interface}` interface"))
                .hint(format!("{} to one of: {among}", options.how_to_set("interface")))
        })
    }
}

/// Whether a segment of a path is like `v3` or `v2.1`.
pub(super) fn version_in(segment: &str) -> bool {
    segment.strip_prefix('v').is_some_and(|rest| rest.split('.').all(|n| n.parse::<u8>().is_ok()))
}

/// A URL that a path can be added to, and that is safe to show.
pub(super) fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && [url.password(), url.query(), url.fragment()] == [None; 3]
    })
}

fn joined<T: AsRef<str>>(names: BTreeSet<T>) -> String {
    let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
    if names.is_empty() { "nothing".into() } else { names.join(", ") }
}

fn invalid(message: String) -> Failure {
    Failure::new(FailureKind::Invalid, message)
}
