//! The two calls of CloudFormation's API that a machine makes with its stack's key.
//!
//! Keys and resources are documents that plugins have published. A key reaches those of its own
//! deployment and module, and is taken nowhere else.

mod query;
mod signature;

use std::sync::Arc;

use axum::extract::Request;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use mortise_model::{Json, ObjectId};
use serde::Deserialize;
use serde_json::json;

use self::query::{Parameters, Refusal, pairs};
use self::signature::Claim;
use super::documents::Documents;
use super::mailboxes::Mailboxes;
use super::message::Signal;
use crate::http::body::{Bounds, read_within};

/// heat-cfntools can call no other.
pub const PATH: &str = "/v1/";

const BOUNDS: Bounds =
    Bounds { bytes: 4096, larger: "send less", seconds: 30, longer: "ask again" };

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Document {
    Key { module: String, secret: String },
    Resource(Resource),
}

#[derive(Deserialize)]
struct Resource {
    module: String,
    name: String,
    #[serde(rename = "type")]
    written_type: String,
    metadata: Json,
    handle: Option<String>,
}

#[derive(Clone)]
pub struct Stacks {
    pub(super) mailboxes: Arc<Mailboxes>,
    pub(super) documents: Arc<Documents>,
}

impl Stacks {
    pub fn route<S: Clone + Send + Sync + 'static>(self) -> MethodRouter<S> {
        let handler = move |request: Request| self.clone().answer(request);
        get(handler.clone()).post(handler)
    }

    async fn answer(self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let body = match read_within(Request::from_parts(head.clone(), body), &BOUNDS).await {
            Ok(body) => body,
            Err(problem) => return problem.into_response(),
        };
        let forms =
            [head.uri.query().unwrap_or_default(), &String::from_utf8_lossy(&body)].map(pairs);
        let parameters = Parameters(forms.concat());
        parameters.answer(self.act(&head, &body, &parameters).await)
    }

    async fn act(&self, head: &Parts, body: &[u8], given: &Parameters) -> Result<Json, Refusal> {
        let (deployment, module) = self.authenticate(head, body).await?;
        let action = given.get("Action")?;
        if !["DescribeStackResource", "SignalResource"].contains(&action)
            || given.get("StackName")? != deployment
        {
            let message = "this key only describes and signals the resources of its own stack";
            return Err(Refusal::denied("AccessDenied", message));
        }
        let name = given.get("LogicalResourceId")?;
        let documents = self.documents.all(&deployment).await?;
        let found = documents.iter().find_map(|it| match Document::deserialize(it) {
            Ok(Document::Resource(it)) if it.module == module && it.name == name => Some(it),
            _ => None,
        });
        let Some(resource) = found else {
            return Err(Refusal::invalid(format!(
                "`{name}` has no metadata, and takes no signals"
            )));
        };
        if action == "SignalResource" {
            return self.signal(&resource, given).await;
        }
        Ok(json!({ "StackResourceDetail": {
            "StackName": deployment,
            "StackId": deployment,
            "LogicalResourceId": resource.name,
            "ResourceType": resource.written_type,
            // The tools need these two, and a document does not hold them.
            "ResourceStatus": "CREATE_COMPLETE",
            "LastUpdatedTimestamp": 0,
            "Metadata": resource.metadata.to_string(),
        } }))
    }

    /// The deployment and module of the key that signed the request.
    async fn authenticate(&self, head: &Parts, body: &[u8]) -> Result<(String, String), Refusal> {
        let Some(claim) = Claim::of(head) else {
            let message = "sign the request with a stack's key, by Signature Version 4";
            return Err(Refusal::denied("MissingAuthenticationToken", message));
        };
        if !claim.is_recent() {
            return Err(Refusal::denied("RequestExpired", "set the machine's clock"));
        }
        let owner = ObjectId::new(claim.key);
        if let Some(mailbox) = self.mailboxes.get(&owner).await?
            && let Some(document) = self.documents.get(&mailbox.deployment, &owner).await?
            && let Ok(Document::Key { module, secret }) = Document::deserialize(document)
            && claim.is_signed_with(&secret, body)
        {
            return Ok((mailbox.deployment, module));
        }
        Err(Refusal::denied("SignatureDoesNotMatch", "the key is wrong, or has been deleted"))
    }

    async fn signal(&self, resource: &Resource, given: &Parameters) -> Result<Json, Refusal> {
        let token = resource.handle.as_deref().and_then(|url| url.rsplit_once(super::PATH));
        let Some(owner) = self.mailboxes.owner_of(token.map_or("", |(_, it)| it)).await? else {
            return Err(Refusal::invalid(format!("`{}` has no `CreationPolicy`", resource.name)));
        };
        let status = serde_json::from_value(given.get("Status")?.into())
            .map_err(|_| Refusal::invalid("`Status` is SUCCESS or FAILURE"))?;
        let id = given.get("UniqueId")?.to_owned();
        let signal = Signal { id, status, reason: String::new(), data: Json::Null };
        let added = self.mailboxes.add(&owner, signal).await?;
        added.map(|_| json!({})).map_err(|closed| Refusal::invalid(closed.to_string()))
    }
}
