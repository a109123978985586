//! Calls to IAM's Query API, with its answers as JSON and its errors as failures.

use mortise_sdk::{CloudAccess, Failure, FailureKind, Json, Result, http};
use roxmltree::{Document, Node};

/// Nothing here makes a user, a key or a password, or assumes a role.
pub const ACCESS: CloudAccess = CloudAccess {
    cloud: "aws",
    service: "iam",
    read: &[
        "GetInstanceProfile",
        "GetPolicy",
        "GetRole",
        "GetRolePolicy",
        "ListAttachedRolePolicies",
        "ListRolePolicies",
    ],
    write: &[
        "AddRoleToInstanceProfile",
        "AttachRolePolicy",
        "CreateInstanceProfile",
        "CreateRole",
        "DeleteInstanceProfile",
        "DeleteRole",
        "DeleteRolePermissionsBoundary",
        "DeleteRolePolicy",
        "DetachRolePolicy",
        "PutRolePermissionsBoundary",
        "PutRolePolicy",
        "RemoveRoleFromInstanceProfile",
        "TagInstanceProfile",
        "TagRole",
        "UntagInstanceProfile",
        "UntagRole",
        "UpdateAssumeRolePolicy",
        "UpdateRole",
    ],
};

/// The host fills in the real endpoint, and signs.
const HOST: &str = "iam.aws.invalid";

#[derive(Clone)]
pub struct Call {
    action: String,
    form: String,
}

impl Call {
    pub fn new(action: impl Into<String>) -> Self {
        let action = action.into();
        Self { form: format!("Action={action}&Version=2010-05-08"), action }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.form += &format!("&{name}={}", urlencoding::encode(value));
        self
    }

    pub fn send(&self) -> Result<Json> {
        let mut request = http::Request::new("POST", format!("https://{HOST}/"))
            .header("content-type", "application/x-www-form-urlencoded");
        request.body = self.form.clone().into();
        let answer = request.send().map_err(|mut failure| {
            failure.message = failure.message.replace(&format!("`{HOST}`"), "IAM");
            failure
        })?;
        read(&self.action, answer.status, &String::from_utf8_lossy(&answer.body))
    }

    /// With none if IAM says that what the call names does not exist.
    pub fn send_if_found(&self) -> Result<Option<Json>> {
        match self.send() {
            Err(failure) if failure.kind == FailureKind::NotFound => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// The items under `key`, from every page.
    pub fn list(self, key: &str) -> Result<Vec<Json>> {
        let (mut all, mut page) = (Vec::new(), self.send()?);
        loop {
            all.extend_from_slice(items(&page[key]));
            if page["IsTruncated"] != "true" {
                return Ok(all);
            }
            page = self.clone().with("Marker", text(&page["Marker"])).send()?;
        }
    }
}

/// Empty for what the answer leaves out.
pub fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn read(action: &str, status: u16, body: &str) -> Result<Json> {
    let document = Document::parse(body).ok();
    let find = |name: &str| document.as_ref()?.descendants().find(|it| it.has_tag_name(name));
    if status != 200 {
        let [code, message] = ["Code", "Message"].map(|name| find(name)?.text());
        let code = code.map_or(format!("HTTP {status}"), Into::into);
        return Err(refusal(action, status, &code, message.unwrap_or("it gave no reason")));
    }
    find(&format!("{action}Response")).ok_or_else(|| {
        Failure::transient(format!("the answer to {action} is unreadable"))
            .hint("check that the target's endpoint serves IAM")
    })?;
    Ok(find(&format!("{action}Result")).map(to_json).unwrap_or_default())
}

fn to_json(element: Node) -> Json {
    let children = || element.children().filter(Node::is_element);
    match children().next() {
        None => element.text().unwrap_or_default().into(),
        Some(first) if first.has_tag_name("member") => children().map(to_json).collect(),
        Some(_) => children().map(|it| (it.tag_name().name(), to_json(it))).collect(),
    }
}

fn refusal(action: &str, status: u16, code: &str, message: &str) -> Failure {
    use FailureKind::{Conflict, Denied, Fatal, Invalid, NotFound, Throttled, Transient};
    let (kind, hint) = match code {
        "NoSuchEntity" => (NotFound, "check the name, and the target's account"),
        // It may be a role that was made a moment ago.
        "MalformedPolicyDocument" if message.contains("Invalid principal") => {
            (NotFound, "name principals that exist")
        }
        "MalformedPolicyDocument" | "InvalidInput" | "ValidationError" | "PolicyNotAttachable" => {
            (Invalid, "mend the value that IAM names")
        }
        "EntityAlreadyExists" => (Conflict, "IAM does not show whose it is yet"),
        "DeleteConflict" => (Conflict, "an instance profile or a policy still holds on to it"),
        "ConcurrentModification" | "EntityTemporarilyUnmodifiable" => {
            (Conflict, "something else is changing it")
        }
        "LimitExceeded" => (Fatal, "make it smaller, or raise the limit in Service Quotas"),
        "AccessDenied" | "UnauthorizedOperation" => {
            (Denied, "allow `iam:{action}` in the identity's IAM policy")
        }
        _ if status == 429 || ["Throttling", "RequestLimitExceeded"].contains(&code) => {
            (Throttled, "lower the target's `parallel` if this goes on")
        }
        _ if status >= 500 || status == 408 => (Transient, "the fault is on IAM's side"),
        _ if matches!(status, 401 | 403) => {
            (Denied, "check the target's credentials, and this computer's clock")
        }
        _ => (Fatal, "check the target's endpoint, and look the code up in the IAM API reference"),
    };
    Failure::new(kind, format!("IAM refused {action}: {message} ({code})"))
        .hint(hint.replace("{action}", action))
}

#[cfg(test)]
mod tests {
    use mortise_sdk::json;

    use super::*;

    #[test]
    fn an_answer_is_read_as_maps_lists_and_text() {
        let body = r#"<GetRoleResponse xmlns="https://iam.amazonaws.com/doc/2010-05-08/">
            <GetRoleResult><Role><Path>/a&amp;b/</Path><Description/>
            <Tags> <member><Key>k</Key></member> </Tags></Role></GetRoleResult></GetRoleResponse>"#;
        let role = json!({ "Path": "/a&b/", "Description": "", "Tags": [{ "Key": "k" }] });
        assert_eq!(read("GetRole", 200, body), Ok(json!({ "Role": role })));
    }

    #[test]
    fn what_is_not_iams_answer_is_never_taken_for_success_or_absence() {
        let kind = |status, body| read("DeleteRole", status, body).unwrap_err().kind;
        assert_eq!(kind(200, "<html/>"), FailureKind::Transient);
        assert_eq!(kind(404, "no such page"), FailureKind::Fatal);
        let missing = "<ErrorResponse><Error><Code>NoSuchEntity</Code></Error></ErrorResponse>";
        assert_eq!(kind(404, missing), FailureKind::NotFound);
    }
}
