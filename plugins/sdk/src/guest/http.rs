//! One whole request and response over `wasi:http`.

use std::io::Read;

use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme,
};

use crate::http::{Request, Response};
use crate::{Failure, FailureKind, Result};

/// The most that one blocking write may carry.
const CHUNK: usize = 4096;

pub(crate) fn send(request: Request) -> Result<Response> {
    let (outgoing, host) = head(&request)?;
    let body = outgoing.body().expect("the body is taken once");
    let future = outgoing_handler::handle(outgoing, None).map_err(|code| failure(host, code))?;

    // A write fails when the request already has, and the response then gives the better reason.
    let stream = body.write().expect("the stream is taken once");
    let written = request.body.chunks(CHUNK).try_for_each(|it| stream.blocking_write_and_flush(it));
    drop(stream);
    let finished = written.is_ok() && OutgoingBody::finish(body, None).is_ok();

    future.subscribe().block();
    let answer = future.get().and_then(Result::ok).expect("the response is ready, and taken once");
    let response = collect(&answer.map_err(|code| failure(host, code))?, host)?;
    if !finished && response.status < 300 {
        return Err(Failure::transient(format!("`{host}` answered before it had the request")));
    }
    Ok(response)
}

fn head(request: &Request) -> Result<(OutgoingRequest, &str)> {
    let bad_url = || Failure::invalid("the request's address is not an HTTP or HTTPS URL");
    let (scheme, rest) = match request.url.split_once("://") {
        Some(("http", rest)) => (Scheme::Http, rest),
        Some(("https", rest)) => (Scheme::Https, rest),
        _ => return Err(bad_url()),
    };
    let rest = rest.split_once('#').map_or(rest, |(before, _)| before);
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));

    let headers = Fields::new();
    for (name, value) in &request.headers {
        headers
            .append(name, value.as_bytes())
            .map_err(|why| Failure::invalid(format!("the header `{name}` is refused: {why}")))?;
    }
    if !request.body.is_empty() && !headers.has("content-length") {
        headers.append("content-length", request.body.len().to_string().as_bytes())?;
    }

    let outgoing = OutgoingRequest::new(headers);
    outgoing
        .set_method(&Method::Other(request.method.clone()))
        .map_err(|()| Failure::invalid(format!("`{}` is not an HTTP method", request.method)))?;
    outgoing
        .set_scheme(Some(&scheme))
        .and_then(|()| outgoing.set_authority(Some(authority)))
        .and_then(|()| outgoing.set_path_with_query(Some(&path)))
        .map_err(|()| bad_url())?;
    Ok((outgoing, authority.rsplit('@').next().unwrap_or(authority)))
}

fn collect(response: &IncomingResponse, host: &str) -> Result<Response> {
    let headers = response.headers().entries().into_iter();
    let headers = headers.map(|(name, value)| (name, String::from_utf8_lossy(&value).into_owned()));
    let incoming = response.consume().expect("the body is taken once");
    let mut body = Vec::new();
    incoming.stream().expect("the stream is taken once").read_to_end(&mut body).map_err(|why| {
        Failure::transient(format!("the answer from `{host}` was cut short: {why}"))
    })?;
    Ok(Response { status: response.status(), headers: headers.collect(), body })
}

fn failure(host: &str, code: ErrorCode) -> Failure {
    use FailureKind::{Denied, Fatal, Invalid, Transient};
    let (kind, cause) = match code {
        ErrorCode::HttpRequestDenied | ErrorCode::DestinationIpProhibited => {
            (Denied, "the plugin's grant does not allow it".into())
        }
        ErrorCode::HttpRequestUriInvalid | ErrorCode::HttpRequestUriTooLong => {
            (Invalid, "the URL is refused".into())
        }
        ErrorCode::HttpRequestBodySize(_) => (Invalid, "the request is too large".into()),
        ErrorCode::HttpResponseBodySize(_) => (Fatal, "the answer is too large".into()),
        ErrorCode::TlsCertificateError => (Fatal, "its certificate is not trusted".into()),
        ErrorCode::LoopDetected => (Fatal, "it redirects in a loop".into()),
        ErrorCode::ConnectionRefused => (Transient, "the connection was refused".into()),
        ErrorCode::ConnectionTerminated | ErrorCode::HttpResponseIncomplete => {
            (Transient, "the connection closed before the answer came".into())
        }
        ErrorCode::ConnectionTimeout
        | ErrorCode::ConnectionReadTimeout
        | ErrorCode::ConnectionWriteTimeout
        | ErrorCode::HttpResponseTimeout => (Transient, "it took too long".into()),
        ErrorCode::DnsError(_) | ErrorCode::DnsTimeout => {
            (Transient, "its name did not resolve".into())
        }
        ErrorCode::InternalError(Some(cause)) => (Transient, cause),
        other => (Transient, other.to_string()),
    };
    Failure::new(kind, format!("the request to `{host}` failed: {cause}"))
}
