//! Calls to the services: microversions, whole lists, and errors as failures.

mod access;
mod errors;

use mortise_sdk::{Failure, FailureKind, Json, Result, http};
use serde::de::DeserializeOwned;

pub use access::ACCESS;

/// The host puts the token's project ID in its place, in a path or a query.
pub const PROJECT: &str = "~project";

#[derive(Clone, Copy, PartialEq)]
pub enum Service {
    Nova,
    Neutron,
    Glance,
    Cinder,
}

#[must_use]
pub struct Call {
    service: Service,
    method: &'static str,
    path: String,
    /// With its values encoded.
    query: Vec<(&'static str, String)>,
    version: Option<&'static str>,
    body: Option<Json>,
}

impl Service {
    pub fn get(self, path: &[&str]) -> Call {
        self.call("GET", path, None)
    }

    pub fn post(self, path: &[&str], body: Json) -> Call {
        self.call("POST", path, Some(body))
    }

    pub fn put(self, path: &[&str], body: Json) -> Call {
        self.call("PUT", path, Some(body))
    }

    /// Succeeds if it is already gone.
    pub fn delete(self, path: &[&str]) -> Result<()> {
        if_found(self.call("DELETE", path, None).send()).map(drop)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Nova => "Nova",
            Self::Neutron => "Neutron",
            Self::Glance => "Glance",
            Self::Cinder => "Cinder",
        }
    }

    fn catalogue_type(self) -> &'static str {
        match self {
            Self::Nova => "compute",
            Self::Neutron => "network",
            Self::Glance => "image",
            Self::Cinder => "block-storage",
        }
    }

    fn call(self, method: &'static str, path: &[&str], body: Option<Json>) -> Call {
        let path = path.iter().map(|segment| format!("/{}", encode(segment))).collect();
        Call { service: self, method, path, query: Vec::new(), version: None, body }
    }
}

impl Call {
    pub fn filter(mut self, name: &'static str, value: &str) -> Self {
        self.query.push((name, encode(value)));
        self
    }

    /// Asks for a microversion. With none, a service speaks its oldest.
    pub fn version(self, version: &'static str) -> Self {
        Self { version: Some(version), ..self }
    }

    pub fn send(&self) -> Result<()> {
        self.response().map(drop)
    }

    /// The whole answer, which only Glance does not wrap.
    pub fn whole<T: DeserializeOwned>(&self) -> Result<T> {
        self.response()?.json()
    }

    /// What the answer holds under this key.
    pub fn one<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.unwrap(&mut self.whole()?, key)
    }

    /// The list under this key, from every page.
    pub fn all<T: DeserializeOwned>(mut self, key: &str) -> Result<Vec<T>> {
        let (mut all, mut turned) = (Vec::new(), Vec::new());
        loop {
            let mut page: Json = self.whole()?;
            let items: Vec<T> = self.unwrap(&mut page, key)?;
            let next = next_page(&page, key).filter(|_| !items.is_empty());
            all.extend(items);
            let Some(next) = next else { return Ok(all) };
            if turned.contains(&next) {
                let (service, path) = (self.service.name(), &self.path);
                return Err(Failure::fatal(format!("{service}'s pages of {path} go in a circle"))
                    .hint("tell the cloud's operator"));
            }
            self.query.retain(|(name, _)| next.iter().all(|(other, _)| name != other));
            self.query.extend(next.clone());
            turned.push(next);
        }
    }

    fn unwrap<T: DeserializeOwned>(&self, answer: &mut Json, key: &str) -> Result<T> {
        T::deserialize(answer.get_mut(key).map(Json::take).unwrap_or_default()).map_err(|why| {
            let Self { method, path, .. } = self;
            let service = self.service.name();
            Failure::fatal(format!(
                "{service}'s answer to {method} {path} has no fit `{key}`: {why}"
            ))
            .hint("check the service's address in the catalogue")
        })
    }

    fn response(&self) -> Result<http::Response> {
        let mut url =
            format!("https://{}.openstack.invalid{}", self.service.catalogue_type(), self.path);
        for (index, (name, value)) in self.query.iter().enumerate() {
            url += &format!("{}{name}={value}", if index == 0 { '?' } else { '&' });
        }
        let mut request = http::Request::new(self.method, url).header("accept", "application/json");
        request = match (self.service, self.version) {
            // Nova knows the common header only from 2.27 on.
            (Service::Nova, Some(version)) => request
                .header("x-openstack-nova-api-version", version)
                .header("openstack-api-version", format!("compute {version}")),
            (_, Some(version)) => {
                request.header("openstack-api-version", format!("volume {version}"))
            }
            (_, None) => request,
        };
        if let Some(body) = &self.body {
            request = request.json(&without_nulls(self.method, body))?;
        }
        let response = request.send()?;
        match response.status {
            200..300 => Ok(response),
            _ => Err(errors::failure(self, &response)),
        }
    }
}

/// None if the service says that what the call names does not exist.
pub fn if_found<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(failure) if failure.kind == FailureKind::NotFound => Ok(None),
        answer => answer.map(Some),
    }
}

/// The schemas for new objects refuse null for what is optional. In a PUT, null unsets.
fn without_nulls(method: &str, body: &Json) -> Json {
    let mut body = body.clone();
    if method == "POST" {
        let wrapped = body.as_object_mut().into_iter().flat_map(|it| it.values_mut());
        for object in wrapped.filter_map(Json::as_object_mut) {
            object.retain(|_, value| !value.is_null());
        }
    }
    body
}

/// A link names the real endpoint, which the plugin cannot call, so only its place is taken.
fn next_page(page: &Json, key: &str) -> Option<Vec<(&'static str, String)>> {
    let mut links = page[format!("{key}_links")].as_array().into_iter().flatten();
    let link = links.find(|link| link["rel"] == "next").map_or(&page["next"], |it| &it["href"]);
    let (_, query) = link.as_str()?.split_once('?')?;
    let value = |name: &'static str| {
        let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        pairs.find(|(other, _)| *other == name).map(|(_, value)| (name, value.to_owned()))
    };
    Some(["marker", "limit"].into_iter().filter_map(value).collect())
}

fn encode(text: &str) -> String {
    let encoded = text.bytes().map(|byte| match byte {
        b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    encoded.collect()
}
