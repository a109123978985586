//! Sends a request from the machine that `on` names, or from the host if it names none.

use mortise_sdk::exec::{Command, Exit};
use mortise_sdk::http::{Request, Response};
use mortise_sdk::{Failure, FailureKind, Result};

/// `form` is the body, already encoded.
pub fn send(method: &str, url: &str, form: Option<&str>) -> Result<Response> {
    let curl = Command::new(["curl", "--disable", "--silent", "--show-error", "--globoff"])
        .args(["--max-time", "20", "--write-out", "\n%{http_code}", "--request", method])
        .args(form.into_iter().flat_map(|form| ["--data", form]))
        .args(["--url", url]);
    match curl.run() {
        Ok(exit) => response(&exit),
        Err(failure) if is_for_want_of_a_machine(&failure) => {
            let mut request = Request::new(method, url);
            if let Some(form) = form {
                request = request.header("content-type", "application/x-www-form-urlencoded");
                request.body = form.into();
            }
            request.send()
        }
        Err(failure) => Err(failure),
    }
}

/// A request does not say whether its resource has an `on`, so the host's refusal has to.
fn is_for_want_of_a_machine(failure: &Failure) -> bool {
    failure.kind == FailureKind::Invalid && failure.message.starts_with("there is no machine")
}

fn response(exit: &Exit) -> Result<Response> {
    let failure = match exit.status {
        0 => {
            let text = String::from_utf8_lossy(&exit.stdout);
            let (body, status) = text.rsplit_once('\n').unwrap_or_default();
            return Ok(Response::new(status.parse()?, body));
        }
        // No such name, no connection, a timeout, or a connection that broke.
        6 | 7 | 18 | 28 | 52 | 55 | 56 => Failure::transient("the machine got no answer"),
        127 => Failure::fatal("the machine has no `curl`")
            .hint("install it with a `package`, and name that in `after`"),
        status => Failure::fatal(format!("`curl` exited with status {status}")),
    };
    Err(failure.detail(String::from_utf8_lossy(&exit.stderr).trim_end()))
}
