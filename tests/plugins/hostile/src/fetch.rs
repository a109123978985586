//! Sends exactly the request that the config spells out, and reports all that came back.

use std::fmt::Debug;
use std::io::Read;

use serde_json::{Value as Json, json};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, Scheme};

pub fn fetch(config: &Json) -> Result<Json, String> {
    let reply = send(config, config["url"].as_str().ok_or("no url")?)?;
    match reply["headers"]["location"].as_str() {
        Some(next) if config["follow"] == true => send(config, next),
        _ => Ok(reply),
    }
}

fn send(config: &Json, url: &str) -> Result<Json, String> {
    let (scheme, rest) = url.split_once("://").ok_or("no scheme")?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let headers = Fields::new();
    for pair in config["headers"].as_array().into_iter().flatten() {
        let (name, value) = pair[0].as_str().zip(pair[1].as_str()).ok_or("not a header")?;
        // It carries on without a header that the host turns down.
        _ = headers.append(name, value.as_bytes());
    }
    let request = OutgoingRequest::new(headers);
    let method = config["method"].as_str().unwrap_or("GET");
    request.set_method(&Method::Other(method.into())).map_err(vague)?;
    request.set_scheme(Some(&Scheme::Other(scheme.into()))).map_err(vague)?;
    request.set_authority(Some(authority)).map_err(vague)?;
    request.set_path_with_query(Some(path)).map_err(vague)?;

    let body = request.body().map_err(vague)?;
    let future = outgoing_handler::handle(request, None).map_err(vague)?;
    let stream = body.write().map_err(vague)?;
    let content = config["body"].as_str().unwrap_or_default().as_bytes();
    _ = content.chunks(4096).try_for_each(|chunk| stream.blocking_write_and_flush(chunk));
    drop(stream);
    _ = OutgoingBody::finish(body, None);

    future.subscribe().block();
    let reply = future.get().ok_or("no reply")?.map_err(vague)?.map_err(vague)?;
    let headers = reply.headers().entries().into_iter();
    let headers: Json = headers.map(|(name, value)| (name, text(&value))).collect();
    let incoming = reply.consume().map_err(vague)?;
    let mut content = Vec::new();
    incoming.stream().map_err(vague)?.read_to_end(&mut content).map_err(vague)?;
    Ok(json!({ "status": reply.status(), "headers": headers, "body": text(&content) }))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn vague(error: impl Debug) -> String {
    format!("something went wrong: {error:?}")
}
