//! Masks credentials that a server echoes, as AWS does when a signature does not match.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response, header};
use memchr::memmem;
use mortise_model::value::MASK;
use url::form_urlencoded::byte_serialize;

/// The credentials in one request, in each spelling that a reply might use.
#[derive(Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        let form: String = byte_serialize(secret.as_bytes()).collect();
        let json = secret.replace('\\', "\\\\").replace('"', "\\\"");
        let xml = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let bytes: Vec<_> = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
        self.0.extend([
            secret.to_owned(),
            form.replace('+', "%20"),
            form,
            json.replace('/', "\\/"),
            json,
            xml.replace('"', "&quot;"),
            xml,
            bytes.join(" "),
        ]);
        // The longest go first, so that masking a part does not hide the whole from the search.
        self.0.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        self.0.dedup();
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives nothing for a reply that cannot be searched.
    pub fn scrub(&self, reply: Response<Bytes>) -> Option<Response<Bytes>> {
        if self.is_empty() {
            return Some(reply);
        }
        let (mut head, body) = reply.into_parts();
        let codings = [header::CONTENT_ENCODING, header::TRANSFER_ENCODING];
        let mut codings = codings.iter().flat_map(|name| head.headers.get_all(name));
        let clear = |coding: &HeaderValue| {
            [&b"identity"[..], b"chunked"].iter().any(|c| c.eq_ignore_ascii_case(coding.as_bytes()))
        };
        if !body.is_empty() && !codings.all(clear) {
            return None;
        }
        let mut headers = HeaderMap::new();
        for (name, value) in &head.headers {
            let masked = self.mask(Bytes::copy_from_slice(value.as_bytes()));
            headers.append(name, HeaderValue::from_maybe_shared(masked).ok()?);
        }
        let masked = self.mask(body.clone());
        if masked.len() != body.len() {
            headers.insert(header::CONTENT_LENGTH, masked.len().into());
        }
        head.headers = headers;
        Some(Response::from_parts(head, masked))
    }

    fn mask(&self, text: Bytes) -> Bytes {
        self.0.iter().fold(text, |text, secret| {
            let (mut masked, mut done) = (Vec::new(), 0);
            for start in memmem::find_iter(&text, secret) {
                masked.extend_from_slice(&text[done..start]);
                masked.extend_from_slice(MASK.as_bytes());
                done = start + secret.len();
            }
            if done == 0 {
                return text;
            }
            masked.extend_from_slice(&text[done..]);
            masked.into()
        })
    }
}
