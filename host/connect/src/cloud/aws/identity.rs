//! Asks STS whose credentials these are. Every principal may ask.

use bytes::Bytes;
use mortise_model::target::{CloudRequest, Identity};
use mortise_model::{Failure, FailureKind};

use crate::cloud::call;

pub(super) fn question() -> CloudRequest {
    let mut request = CloudRequest::new(Bytes::from("Action=GetCallerIdentity&Version=2011-06-15"));
    *request.method_mut() = http::Method::POST;
    let form = http::HeaderValue::from_static("application/x-www-form-urlencoded");
    request.headers_mut().insert(http::header::CONTENT_TYPE, form);
    request
}

pub(super) async fn ask(signed: CloudRequest) -> Result<Identity, Failure> {
    let check = "check the target's `region` and `endpoint`, and AWS_ENDPOINT_URL";
    let reply = call::send("STS", signed).await.map_err(|failure| failure.hint(check))?;
    let (status, body) = (reply.status(), String::from_utf8_lossy(reply.body()));
    let field = |name| element(&body, name).map(str::to_owned);
    if let (true, Some(user), Some(account)) = (status.is_success(), field("Arn"), field("Account"))
    {
        let user_id = field("UserId").unwrap_or_default();
        return Ok(Identity { user, user_id, account, ..Identity::default() });
    }
    // Only the code is shown, since the message for a wrong signature quotes the session token.
    let code = field("Code").unwrap_or_else(|| status.to_string());
    Err(match status.as_u16() {
        401 | 403 => {
            Failure::new(FailureKind::Denied, format!("AWS refused the credentials: {code}")).hint(
                "check that the key is right and active, and that this machine's clock is right",
            )
        }
        _ => {
            Failure::new(FailureKind::Transient, format!("STS named no caller: {code}")).hint(check)
        }
    })
}

/// The text of an element. None of those that are read here can hold a character that XML escapes.
fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    Some(rest.split_once('<')?.0.trim())
}
