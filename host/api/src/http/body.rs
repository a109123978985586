//! A handler's last argument: the request's body, read within the limits.

use std::any::type_name;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::header;
use bytes::{Bytes, BytesMut};
use futures::StreamExt;
use jsonschema::Validator;
use mortise_model::{Digest, Json, locked};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::access::scope::Token;
use crate::app::Shared;
use crate::idempotency::Claim;
use crate::openapi::operation::{Documented, Operation};
use crate::problem::{Code, Problem, Result};

/// What can be made from a body.
pub trait Content: Documented + Sized + Send {
    /// Whether its limit is `upload_bytes` and not `body_bytes`.
    const LARGE: bool;

    fn parse(bytes: Bytes) -> Result<Self>;
}

/// A JSON object, which is checked against the schema that the OpenAPI document gives for it.
pub trait JsonBody: DeserializeOwned + JsonSchema + Send {
    const MAY_HOLD_ARCHIVE: bool = false;
}

impl<T: JsonBody> Content for T {
    const LARGE: bool = T::MAY_HOLD_ARCHIVE;

    /// The content type is not looked at: with no cookies, a forged form can do nothing.
    fn parse(bytes: Bytes) -> Result<Self> {
        let malformed = |detail| {
            Problem::new(Code::Malformed, detail).help("/v1/docs describes each route's body")
        };
        let text: &[u8] = if bytes.is_empty() { b"{}" } else { &bytes };
        let json: Json = serde_json::from_slice(text)
            .map_err(|error| malformed(format!("the body is not JSON: {error}")))?;
        if let Err(error) = validator::<T>().validate(&json) {
            let place = match error.instance_path().as_str() {
                "" => "the body".to_owned(),
                pointer => format!("the body's `{pointer}`"),
            };
            return Err(malformed(format!("{place} is wrong: {}", error.masked())));
        }
        serde_json::from_value(json)
            .map_err(|error| malformed(format!("the body is wrong: {error}")))
    }
}

impl<T: JsonBody> Documented for T {
    fn describe(operation: &mut Operation) {
        operation.json_body::<T>(!validator::<T>().is_valid(&json!({})));
    }
}

fn validator<T: JsonSchema>() -> Arc<Validator> {
    static COMPILED: Mutex<BTreeMap<&str, Arc<Validator>>> = Mutex::new(BTreeMap::new());
    let compile = || {
        let schema = schemars::schema_for!(T);
        Arc::new(jsonschema::validator_for(schema.as_value()).expect("a derived schema is valid"))
    };
    let mut compiled = locked(&COMPILED);
    compiled.entry(type_name::<T>()).or_insert_with(compile).clone()
}

/// A file, as it is.
pub struct Upload(pub Bytes);

impl Content for Upload {
    const LARGE: bool = true;

    fn parse(bytes: Bytes) -> Result<Self> {
        if bytes.is_empty() {
            return Err(Problem::new(Code::Malformed, "the body is empty")
                .help("send the file as the body, as `curl --data-binary @FILE` does"));
        }
        Ok(Self(bytes))
    }
}

impl Documented for Upload {
    fn describe(operation: &mut Operation) {
        operation.binary_body();
    }
}

pub struct Body<T>(pub T);

impl<T: Content> FromRequest<Shared> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Shared) -> Result<Self> {
        T::parse(read(request, app, T::LARGE).await?).map(Self)
    }
}

impl<T: Content> Documented for Body<T> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
        operation.problems.extend([Code::Malformed, Code::TooSlow, Code::TooLarge, Code::Invalid]);
    }
}

/// A body, and its claim if it came with an `Idempotency-Key`.
pub struct Keyed<T>(pub T, pub Option<Claim>);

impl<T: Content> FromRequest<Shared> for Keyed<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Shared) -> Result<Self> {
        let key = idempotency_key(&request)?;
        let uri = request.uri().clone();
        let bytes = read(request, app, T::LARGE).await?;
        let claim = key.map(|key| {
            let request = format!(
                "{} {}",
                uri.path_and_query().map_or("", |it| it.as_str()),
                Digest::of(&bytes)
            );
            Claim { key, request: Digest::of(request.as_bytes()) }
        });
        Ok(Self(T::parse(bytes)?, claim))
    }
}

impl<T: Content> Documented for Keyed<T> {
    fn describe(operation: &mut Operation) {
        Body::<T>::describe(operation);
        let about = "The same key with the same request gives the first answer again, and does nothing more.";
        let schema = json!({ "type": "string", "pattern": "^[!-~]{1,255}$" });
        operation.header("Idempotency-Key", about, schema);
        operation.problems.push(Code::KeyReused);
    }
}

fn idempotency_key(request: &Request) -> Result<Option<String>> {
    let Some(value) = request.headers().get("idempotency-key") else { return Ok(None) };
    let key = value.to_str().unwrap_or_default();
    if !(1..=255).contains(&key.len()) || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        let detail = "an Idempotency-Key has 1 to 255 ASCII characters, and no space";
        return Err(Problem::new(Code::Malformed, detail));
    }
    let token = request.extensions().get::<Token>().expect("the route is guarded");
    Ok(Some(format!("{}/{key}", token.name)))
}

pub async fn read(request: Request, app: &Shared, large: bool) -> Result<Bytes> {
    let settings = &app.settings;
    let (setting, bytes) = match large {
        true => ("upload_bytes", settings.upload_bytes),
        false => ("body_bytes", settings.body_bytes),
    };
    let bounds = Bounds {
        bytes,
        larger: &format!("send less, or raise `{setting}` under [server] in config.toml"),
        seconds: settings.body_seconds,
        longer: "send it faster, or raise `body_seconds` under [server] in config.toml",
    };
    read_within(request, &bounds).await
}

/// The limits on a body, each with the help for a client that passes it.
pub struct Bounds<'a> {
    pub bytes: usize,
    pub larger: &'a str,
    pub seconds: u64,
    pub longer: &'a str,
}

pub async fn read_within(request: Request, bounds: &Bounds<'_>) -> Result<Bytes> {
    let Bounds { bytes: limit, larger, seconds, longer } = *bounds;
    let too_large = || {
        Problem::new(Code::TooLarge, format!("the body is larger than the limit of {limit} bytes"))
            .help(larger)
    };
    let declared = request.headers().get(header::CONTENT_LENGTH);
    if declared.and_then(|length| length.to_str().ok()?.parse().ok()) > Some(limit) {
        return Err(too_large());
    }
    let collect = async {
        let mut chunks = request.into_body().into_data_stream();
        let mut bytes = BytesMut::new();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| Problem::new(Code::Malformed, "the body was cut off"))?;
            if bytes.len() + chunk.len() > limit {
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes.freeze())
    };
    tokio::time::timeout(Duration::from_secs(seconds), collect).await.map_err(|_| {
        Problem::new(Code::TooSlow, format!("the body did not arrive within {seconds} seconds"))
            .help(longer)
    })?
}
