//! Tells a wrong clock from wrong credentials, which a cloud refuses in the same words.

use bytes::Bytes;
use http::{HeaderMap, Response, header};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use mortise_model::{Failure, FailureKind};

/// The least difference at which AWS refuses a signature.
const TOLERATED_MINUTES: u64 = 5;
const ABOUT_SIGNATURES: [&str; 4] =
    ["AuthFailure", "RequestExpired", "RequestTimeTooSkewed", "SignatureDoesNotMatch"];

/// The cause, if a signature with a time in it was refused by a server whose time is far off.
pub(super) fn skew(sent: &HeaderMap, reply: &Response<Bytes>) -> Option<Failure> {
    let says = |code: &&str| memchr::memmem::find(reply.body(), code.as_bytes()).is_some();
    let is_refused = reply.status().is_client_error() && ABOUT_SIGNATURES.iter().any(says);
    if !is_refused || !sent.contains_key("x-amz-date") {
        return None;
    }
    let theirs = DateTimeParser::new().parse_timestamp(reply.headers().get(header::DATE)?).ok()?;
    let ahead = Timestamp::now().as_second() - theirs.as_second();
    let minutes = (ahead.unsigned_abs() + 30) / 60;
    (minutes >= TOLERATED_MINUTES).then(|| {
        let way = if ahead > 0 { "ahead of" } else { "behind" };
        let message = format!(
            "this computer's clock is {minutes} minutes {way} the cloud's, which refuses its signatures"
        );
        Failure::new(FailureKind::Denied, message)
            .coded("clock-skew")
            .hint("set the clock, as with `timedatectl set-ntp true`")
    })
}
