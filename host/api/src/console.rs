//! Serves the web console, whose built files are part of the binary.

use axum::http::header;
use axum::response::{IntoResponse, Response};

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/console_files.rs"));

/// The bundler puts a hash of the content in each name here.
const HASHED: &str = "/assets/";

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
img-src 'self' data:; font-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const NOT_BUILT: &str = "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\">\
<title>Mortise</title><h1>Mortise</h1><p>This binary was built without the console. Run \
<code>make build</code> to include it. The <a href=\"/v1/docs\">API</a> works without it.</p></html>";

pub fn has_console() -> bool {
    !FILES.is_empty()
}

/// The file at `path`. The console has routes of its own, so any other path gets its first page.
pub fn page(path: &str) -> Option<Response> {
    let find = |path: &str| FILES.iter().copied().find(|(name, _)| *name == path);
    let (name, content) = match find(path) {
        Some(file) => file,
        None if path.starts_with(HASHED) => return None,
        None => find("/index.html").unwrap_or(("/index.html", NOT_BUILT.as_bytes())),
    };
    let caching = if name.starts_with(HASHED) { "max-age=31536000, immutable" } else { "no-cache" };
    let headers = [
        (header::CONTENT_TYPE, media_type(name)),
        (header::CACHE_CONTROL, caching),
        (header::CONTENT_SECURITY_POLICY, POLICY),
    ];
    Some((headers, content).into_response())
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("txt") => "text/plain; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("woff2") => "font/woff2",
        _ => "application/octet-stream",
    }
}
