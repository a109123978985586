//! Policy documents, and a role's inline policies.

use mortise_sdk::{Finding, Json, Result, json};

use crate::iam::{Call, text};

pub type Document = serde_json::Map<String, Json>;

pub fn example(action: &str) -> Json {
    let statement = json!({ "Effect": "Allow", "Action": action, "Resource": "*" });
    json!({ "Version": "2012-10-17", "Statement": [statement] })
}

/// From IAM's answer, where it is JSON that is encoded as for a URL.
pub fn decode(field: &Json) -> Result<Json> {
    let raw = text(field);
    match serde_json::from_str(raw) {
        Ok(document) => Ok(document),
        Err(_) => Ok(serde_json::from_str(&urlencoding::decode(raw)?)?),
    }
}

pub fn get(role: &str, name: &str) -> Result<Option<Json>> {
    let answer = call("GetRolePolicy", role, name).send_if_found()?;
    answer.map(|it| decode(&it["PolicyDocument"])).transpose()
}

pub fn put(role: &str, name: &str, document: &Document) -> Result<()> {
    let put = call("PutRolePolicy", role, name);
    put.with("PolicyDocument", &json!(document).to_string()).send().map(drop)
}

pub fn delete(role: &str, name: &str) -> Result<()> {
    call("DeleteRolePolicy", role, name).send_if_found().map(drop)
}

fn call(action: &str, role: &str, name: &str) -> Call {
    Call::new(action).with("RoleName", role).with("PolicyName", name)
}

/// IAM respells what it is given, which is no drift.
pub fn is_same(wanted: &Document, actual: &Json) -> bool {
    let [wanted, actual] = [json!(wanted), actual.clone()].map(|mut document| {
        if document.is_object() && document["Version"].is_null() {
            document["Version"] = "2008-10-17".into();
        }
        plain("", &document)
    });
    wanted == actual
}

/// One spelling of the value under `key`. Every list in a policy is a set.
fn plain(key: &str, value: &Json) -> Json {
    match value {
        Json::Object(entries) => {
            let stated = entries.iter().filter(|(key, it)| *key != "Sid" || *it != "");
            stated.map(|(key, it)| (key.as_str(), plain(key, it))).collect()
        }
        Json::Array(items) => {
            let mut items: Vec<_> = items.iter().map(|it| plain(key, it)).collect();
            items.iter_mut().for_each(Json::sort_all_objects);
            items.sort_by_cached_key(Json::to_string);
            items.dedup();
            if items.len() == 1 { items.remove(0) } else { items.into() }
        }
        Json::String(anyone) if key == "Principal" => json!({ "AWS": anyone }),
        Json::String(arn) if key == "AWS" => {
            let account = arn.strip_suffix(":root").and_then(|it| it.rsplit(':').next());
            account.unwrap_or(arn).into()
        }
        Json::String(_) => value.clone(),
        other => other.to_string().into(),
    }
}

/// IAM has no dry run, so this is all that is known of a document before it is sent.
pub fn findings(document: &Document, place: &str) -> Vec<Finding> {
    let fault =
        |message: String, help, at: String| Finding::error("bad-policy", message).help(help).at(at);
    let statements: Vec<_> = match document.get("Statement") {
        Some(Json::Array(all)) => {
            all.iter().enumerate().map(|(n, it)| (format!("{place}/Statement/{n}"), it)).collect()
        }
        Some(one) => vec![(format!("{place}/Statement"), one)],
        None => {
            return vec![fault("this policy has no `Statement`".into(), "add one", place.into())];
        }
    };
    let mut findings = Vec::new();
    for (place, statement) in statements {
        if !matches!(statement["Effect"].as_str(), Some("Allow" | "Deny")) {
            let message = "a statement's `Effect` is `Allow` or `Deny`".into();
            findings.push(fault(message, "write one of the two", format!("{place}/Effect")));
        }
        if statement.get("Action").or(statement.get("NotAction")).is_none() {
            findings.push(fault("this statement names no action".into(), "add `Action`", place));
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(wanted: &Json, actual: &Json) -> bool {
        is_same(wanted.as_object().unwrap(), actual)
    }

    #[test]
    fn a_respelt_policy_is_the_same_and_a_wider_one_is_not() {
        let written = json!({ "Statement": {
            "Effect": "Allow",
            "Principal": { "AWS": ["123456789012"], "Service": ["b", "a"] },
            "Condition": { "Bool": { "aws:SecureTransport": true } },
        }});
        let mut listed = json!({ "Version": "2008-10-17", "Statement": [{
            "Sid": "",
            "Condition": { "Bool": { "aws:SecureTransport": "true" } },
            "Principal": { "Service": ["a", "b"], "AWS": "arn:aws:iam::123456789012:root" },
            "Effect": "Allow",
        }]});
        assert!(same(&written, &listed));
        listed["Statement"][0]["Principal"]["AWS"] = "*".into();
        assert!(!same(&written, &listed));
    }

    #[test]
    fn a_document_is_decoded_once() {
        let expected = Ok(json!({ "a": "%41 +" }));
        assert_eq!(decode(&json!("%7B%22a%22%3A%22%2541%20%2B%22%7D")), expected);
        assert_eq!(decode(&json!(r#"{"a":"%41 +"}"#)), expected);
    }
}
