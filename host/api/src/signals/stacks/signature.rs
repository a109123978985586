//! Checks a request's Signature Version 4.

use axum::http::request::Parts;
use hmac::{Hmac, KeyInit, Mac};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};

use super::query::pairs;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
/// How long an overheard request could be sent again. It is what AWS allows.
const SKEW: SignedDuration = SignedDuration::from_mins(15);

/// What a request's `Authorization` says of it.
pub struct Claim<'a> {
    pub key: &'a str,
    scope: &'a str,
    headers: &'a str,
    signature: Vec<u8>,
    time: &'a str,
    request: &'a Parts,
}

impl<'a> Claim<'a> {
    pub fn of(request: &'a Parts) -> Option<Self> {
        let fields = header(request, "authorization")?.strip_prefix(ALGORITHM)?;
        let field = |name: &str| fields.split(',').find_map(|it| it.trim().strip_prefix(name));
        let (key, scope) = field("Credential=")?.split_once('/')?;
        let (headers, signature) =
            (field("SignedHeaders=")?, hex::decode(field("Signature=")?).ok()?);
        Some(Self { key, scope, headers, signature, time: header(request, "x-amz-date")?, request })
    }

    pub fn is_recent(&self) -> bool {
        let time = DateTime::strptime("%Y%m%dT%H%M%SZ", self.time);
        let time = time.and_then(|it| TimeZone::UTC.to_timestamp(it));
        time.is_ok_and(|it| Timestamp::now().duration_since(it).abs() <= SKEW)
    }

    /// It compares in constant time.
    pub fn is_signed_with(&self, secret: &str, body: &[u8]) -> bool {
        let derive = |key: Vec<u8>, part| mac(&key, part).finalize().into_bytes().to_vec();
        let key = self.scope.split('/').fold(format!("AWS4{secret}").into_bytes(), derive);
        let hash = hex::encode(Sha256::digest(self.canonical(body)));
        let text = [ALGORITHM, self.time, self.scope, &hash].join("\n");
        mac(&key, &text).verify_slice(&self.signature).is_ok()
    }

    fn canonical(&self, body: &[u8]) -> String {
        let Parts { method, uri, .. } = self.request;
        let query = pairs(uri.query().unwrap_or_default());
        let mut query: Vec<_> = query.iter().map(|(name, it)| (encode(name), encode(it))).collect();
        query.sort();
        let query: Vec<_> = query.iter().map(|(name, it)| format!("{name}={it}")).collect();
        let line = |name| {
            let words = header(self.request, name).unwrap_or_default().split_whitespace();
            format!("{name}:{}\n", words.collect::<Vec<_>>().join(" "))
        };
        let lines: String = self.headers.split(';').map(line).collect();
        let hash = hex::encode(Sha256::digest(body));
        [method.as_str(), uri.path(), &query.join("&"), &lines, self.headers, &hash].join("\n")
    }
}

fn header<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.headers.get(name)?.to_str().ok()
}

fn mac(key: &[u8], text: &str) -> Hmac<Sha256> {
    Hmac::new_from_slice(key).map(|mac: Hmac<_>| mac.chain_update(text)).expect("any key")
}

fn encode(text: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}
