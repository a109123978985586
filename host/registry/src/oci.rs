//! One repository of an OCI registry.

use std::collections::BTreeSet;

use bytes::Bytes;
use futures::TryStreamExt;
use mortise_model::manifest::Manifest;
use mortise_model::{Digest, Failure, FailureKind};
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError as Error, OciErrorCode};
use oci_client::manifest::OCI_IMAGE_MEDIA_TYPE;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use reqwest::header::HeaderValue;
use semver::{Version, VersionReq};
use serde::Serialize;
use url::Url;

use crate::artifact::{Artifact, Listing};
use crate::download::is_loopback;
use crate::fetch::{CONNECT_TIME, READ_TIME, USER_AGENT, too_large};
use crate::source::{Repository, tag_of, version_of};
use crate::{Transport, credentials, invalid, root_cause, signed_by};

const TAGS_IN_A_PAGE: usize = 1000;
const TAG_PAGES: usize = 1000;

pub struct Publication<'a> {
    pub component: Bytes,
    /// What the component says of itself.
    pub manifest: &'a Manifest,
    pub signature: Option<String>,
}

#[derive(Serialize)]
pub struct Published {
    pub reference: String,
    /// Of the component.
    pub digest: Digest,
    /// The fingerprint of the key whose signature the registry now holds.
    pub signed_by: Option<String>,
    /// False if the registry had all this already.
    pub changed: bool,
}

impl Transport {
    /// A version that is there already can gain a signature, but never other bytes.
    pub async fn publish(
        self,
        repository: &Repository,
        Publication { component, manifest, signature }: Publication<'_>,
    ) -> Result<Published, Failure> {
        let Manifest { name, version, .. } = manifest;
        if repository.plugin() != name {
            return Err(invalid(format!("plugin `{name}` cannot be published as {repository}"))
                .hint(format!("end the repository with `/{name}`")));
        }
        let version = version.parse().map_err(|_| invalid(format!("`{version}` is no version")))?;
        let (reference, digest) = (format!("{repository}:{version}"), Digest::of(&component));
        let session = Session::open(repository, self).await?;
        let old = session.listing(&version).await?;
        if old.as_ref().is_some_and(|old| old.component.digest != digest.as_str()) {
            let message = format!("{reference} is already published, with other content");
            return Err(Failure::new(FailureKind::Conflict, message)
                .hint("others may have locked it, so give the plugin a new version"));
        }
        let changed =
            old.as_ref().is_none_or(|old| signature.is_some() && signature != old.signature);
        let signature = signature.or(old.and_then(|old| old.signature));
        let signed_by = signature.as_ref().map(|it| signed_by(&component, it)).transpose()?;
        if changed {
            session
                .push(&version, Artifact::new(component, manifest, signature.as_deref())?)
                .await?;
        }
        Ok(Published { reference, digest, signed_by, changed })
    }
}

pub(crate) struct Session<'a> {
    repository: &'a Repository,
    client: Client,
    login: RegistryAuth,
    max_bytes: u64,
}

impl<'a> Session<'a> {
    pub async fn open(repository: &'a Repository, transport: Transport) -> Result<Self, Failure> {
        let plain = transport.plain_http || is_plain_loopback(&repository.registry).await;
        let client = Client::try_from(ClientConfig {
            protocol: if plain { ClientProtocol::Http } else { ClientProtocol::Https },
            // Registries disagree about uploads in chunks, and all take one in a piece.
            use_monolithic_push: true,
            connect_timeout: Some(CONNECT_TIME),
            read_timeout: Some(READ_TIME),
            user_agent: USER_AGENT,
            ..ClientConfig::default()
        });
        let client = client.map_err(|error| {
            Failure::new(FailureKind::Fatal, format!("cannot set up HTTPS: {}", root_cause(&error)))
        })?;
        let login = credentials::login_for(&repository.registry)?;
        Ok(Self { repository, client, login, max_bytes: transport.max_bytes })
    }

    pub async fn newest(&self, range: &VersionReq) -> Result<Version, Failure> {
        let versions = self.versions().await?;
        if let Some(newest) = versions.iter().rfind(|version| range.matches(version)) {
            return Ok(newest.clone());
        }
        let latest: Vec<_> = versions.iter().rev().take(8).map(Version::to_string).collect();
        let message = format!("{} has no version that matches `{range}`", self.repository);
        Err(Failure::new(FailureKind::NotFound, message).hint(match latest.as_slice() {
            [] => "none of its tags is a version such as 1.4.0".to_owned(),
            _ => format!("its newest are {}", latest.join(", ")),
        }))
    }

    async fn versions(&self) -> Result<BTreeSet<Version>, Failure> {
        let (any, mut tags, mut last) =
            (self.repository.tagged("any".into()), BTreeSet::new(), None);
        // A short page need not be the last, and some registries give everything each time.
        for _ in 0..TAG_PAGES {
            let page =
                self.client.list_tags(&any, &self.login, Some(TAGS_IN_A_PAGE), last.as_deref());
            let page = page.await.map_err(|error| self.explain(error))?.tags;
            if page.iter().all(|tag| tags.contains(tag)) {
                break;
            }
            last = page.last().cloned();
            tags.extend(page);
        }
        Ok(tags.iter().filter_map(|tag| version_of(tag)).collect())
    }

    async fn listing(&self, version: &Version) -> Result<Option<Listing>, Failure> {
        let pulled = self.client.pull_manifest(&self.at(version), &self.login).await;
        match pulled.map_err(|error| self.explain(error)) {
            Ok((manifest, _)) => Listing::of(manifest).map(Some).ok_or_else(|| {
                invalid(format!("{}:{version} is not a WebAssembly artifact", self.repository))
                    .hint(
                        "give the plugin a repository of its own, and use `mortise plugin publish`",
                    )
            }),
            Err(failure) if failure.kind == FailureKind::NotFound => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    /// The component, which has the digest that the registry lists, and its signature.
    pub async fn pull(&self, version: &Version) -> Result<(Bytes, Option<String>), Failure> {
        let place = format!("{}:{version}", self.repository);
        let Listing { component, signature } = self.listing(version).await?.ok_or_else(|| {
            Failure::new(FailureKind::NotFound, format!("{place} is not published"))
                .hint("check the name, or leave out the version to get the newest")
        })?;
        // By its digest alone, since a descriptor can name other places to fetch from.
        let blob = self.client.pull_blob_stream(&self.at(version), component.digest.as_str()).await;
        let mut stream = blob.map_err(|error| self.explain(error))?.stream;
        let damaged = |error: std::io::Error| {
            invalid(format!("{place} did not arrive as it was published: {}", root_cause(&error)))
                .hint("try again; if it stays so, the registry's copy has been changed")
        };
        let mut content = Vec::new();
        while let Some(chunk) = stream.try_next().await.map_err(damaged)? {
            content.extend_from_slice(&chunk);
            if content.len() as u64 > self.max_bytes {
                return Err(too_large(place, self.max_bytes));
            }
        }
        Ok((content.into(), signature))
    }

    async fn push(&self, version: &Version, artifact: Artifact) -> Result<(), Failure> {
        let Artifact { layer, config, manifest } = artifact;
        let (at, client) = (self.at(version), &self.client);
        let push = async {
            client.auth(&at, &self.login, RegistryOperation::Push).await?;
            client.push_blob(&at, layer.data, &manifest.layers[0].digest).await?;
            client.push_blob(&at, config.data, &manifest.config.digest).await?;
            // The client's own encoding leaves a line break unescaped, which is not JSON.
            let kind = HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE);
            client.push_manifest_raw(&at, serde_json::to_vec(&manifest)?, kind).await
        };
        push.await.map(drop).map_err(|error| self.explain(error))
    }

    fn at(&self, version: &Version) -> Reference {
        self.repository.tagged(tag_of(version))
    }

    fn explain(&self, error: Error) -> Failure {
        use OciErrorCode::{Denied, ManifestUnknown, NameUnknown, NotFound, Unauthorized};
        let (repository, registry) = (self.repository, &self.repository.registry);
        let says = |codes: &[OciErrorCode]| {
            matches!(&error, Error::RegistryError { envelope, .. }
                if envelope.errors.iter().any(|error| codes.contains(&error.code)))
        };
        let status = match &error {
            Error::ServerError { code, .. } => *code,
            Error::UnauthorizedError { .. } | Error::AuthenticationFailure(_) => 401,
            _ if says(&[Denied, Unauthorized]) => 403,
            _ if says(&[ManifestUnknown, NameUnknown, NotFound]) => 404,
            _ => 0,
        };
        let (kind, message, hint) = match (status, &error) {
            (401 | 403, _) => (
                FailureKind::Denied,
                match &self.login {
                    RegistryAuth::Basic(user, _) => format!("{repository} refused the user `{user}`"),
                    _ => format!("{repository} needs a login"),
                },
                format!("run `docker login {registry}` or `oras login {registry}`"),
            ),
            (404, _) => (
                FailureKind::NotFound,
                format!("the registry has nothing at {repository}"),
                "check the spelling of its path".to_owned(),
            ),
            (_, Error::RequestError(cause)) => (
                FailureKind::Transient,
                format!("cannot reach {registry}: {}", root_cause(cause)),
                "check the address; add `--plain-http` if it has no TLS, or name its certificate authority in SSL_CERT_FILE".to_owned(),
            ),
            _ => (
                FailureKind::Transient,
                format!("{registry} answered: {:.400}", error.to_string()),
                "check that it is an OCI registry, and try again".to_owned(),
            ),
        };
        Failure::new(kind, message).hint(hint)
    }
}

/// A registry on this machine may go without TLS.
async fn is_plain_loopback(registry: &str) -> bool {
    let url = Url::parse(&format!("http://{registry}/v2/")).ok().filter(is_loopback);
    let client = reqwest::Client::builder().no_proxy().timeout(CONNECT_TIME).build();
    let (Some(url), Ok(client)) = (url, client) else { return false };
    // One that has TLS hangs up, or answers that this is a bad request.
    client.head(url).send().await.is_ok_and(|answer| answer.status() != 400)
}
