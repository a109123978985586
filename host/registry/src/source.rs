//! Where a plugin comes from, as people write it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use mortise_model::Failure;
use oci_client::Reference;
use semver::{Version, VersionReq};
use url::Url;

use crate::invalid;

/// Its spelling alone says which kind it is, so it means the same on every machine.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Registry(Repository, Wanted),
    Url(Url),
    File(PathBuf),
}

/// Holds the versions of one plugin, whose name is the last part of its path.
#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    pub(crate) registry: String,
    path: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    /// The highest version in the range.
    Newest(VersionReq),
    Exactly(Version),
}

impl FromStr for Source {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        match text.split_once("://") {
            Some(("oci", reference)) => in_registry(reference),
            Some(("https" | "http", _)) => url(text),
            Some((scheme, _)) => Err(invalid(format!("plugins cannot come from `{scheme}://`"))
                .hint(
                    "name a file, an `https://` URL, or a repository such as registry.example/dns",
                )),
            None if starts_with_host(text) && !text.ends_with(".wasm") => in_registry(text),
            None => Ok(Self::File(text.into())),
        }
    }
}

fn starts_with_host(text: &str) -> bool {
    text.split_once('/').is_some_and(|(host, _)| {
        host == "localhost" || (host.contains(['.', ':']) && !host.starts_with('.'))
    })
}

fn url(text: &str) -> Result<Source, Failure> {
    let url = Url::parse(text).map_err(|error| invalid(format!("this is not a URL: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("a plugin's URL is shown to others, so it cannot hold a login")
            .hint("download the file yourself and install that, or use a registry"));
    }
    Ok(Source::Url(url))
}

fn in_registry(text: &str) -> Result<Source, Failure> {
    let path = text.find('/').unwrap_or(text.len());
    let (repository, rest) =
        text.split_at(text[path..].find([':', '@']).map_or(text.len(), |mark| path + mark));
    let wanted = match rest.split_at_checked(1) {
        None => Some(Wanted::Newest(VersionReq::STAR)),
        Some((":", tag)) => version_of(tag).map(Wanted::Exactly),
        Some((_, range)) => range.parse().ok().map(Wanted::Newest),
    };
    let wanted = wanted.ok_or_else(|| {
        invalid(format!("`{rest}` names neither a version nor a range of versions"))
            .hint("write `:1.4.0` or `@^1.2`, or nothing for the newest; `--digest` pins the bytes")
    })?;
    Ok(Source::Registry(repository.parse()?, wanted))
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry(repository, Wanted::Exactly(one)) => write!(f, "{repository}:{one}"),
            Self::Registry(repository, Wanted::Newest(range)) if *range == VersionReq::STAR => {
                repository.fmt(f)
            }
            Self::Registry(repository, Wanted::Newest(range)) => write!(f, "{repository}@{range}"),
            // A query often holds a token.
            Self::Url(url) => f.write_str(&url[..url::Position::AfterPath]),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

impl Repository {
    pub fn plugin(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn tagged(&self, tag: String) -> Reference {
        Reference::with_tag(self.registry.clone(), self.path.clone(), tag)
    }
}

impl FromStr for Repository {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        let text = text.strip_prefix("oci://").unwrap_or(text);
        // A tag is added so that one which is there already fails to parse.
        let parsed = format!("{text}:tag").parse::<Reference>().ok();
        let reference = parsed.filter(|_| starts_with_host(text)).ok_or_else(|| {
            invalid(format!("`{text}` is not a repository")).hint(
                "write a registry's host and a lower-case path with no tag, such as registry.example/team/dns",
            )
        })?;
        Ok(Self { registry: reference.registry().into(), path: reference.repository().into() })
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.registry, self.path)
    }
}

/// A tag cannot hold `+`, and a version cannot hold `_`.
pub(crate) fn tag_of(version: &Version) -> String {
    version.to_string().replace('+', "_")
}

pub(crate) fn version_of(tag: &str) -> Option<Version> {
    tag.replace('_', "+").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spelling_says_what_kind_a_source_is_and_survives_being_recorded() {
        for (text, kind) in [
            ("registry.example/team/dns", "Registry"),
            ("localhost/dns@>=1.2, <3", "Registry"),
            ("127.0.0.1:5000/dns:1.0.0-rc.1+build.5", "Registry"),
            ("https://example.com/dns", "Url"),
            ("dns.wasm", "File"),
            ("v1.2/dns.wasm", "File"),
            ("../a.b/dns", "File"),
            ("/srv/dns", "File"),
        ] {
            let source: Source = text.parse().unwrap();
            assert!(format!("{source:?}").starts_with(kind), "{source:?}");
            assert_eq!(source.to_string(), text);
        }
    }

    #[test]
    fn a_source_that_cannot_be_used_says_what_to_write() {
        for (text, fix) in [
            ("registry.example/dns:latest", ":1.4.0"),
            ("registry.example/dns@sha256:00", "--digest"),
            ("registry.example/dns@", "@^1.2"),
            ("registry.example/DNS", "lower-case"),
            ("oci://dns", "host"),
            ("ftp://example.com/dns.wasm", "https://"),
            ("https://me:secret@example.com/dns.wasm", "download"),
        ] {
            let failure = text.parse::<Source>().expect_err(text);
            assert!(failure.hint.unwrap().contains(fix), "{text}");
        }
        assert!("registry.example/dns:1.0.0".parse::<Repository>().is_err());
    }
}
