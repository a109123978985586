//! A component, as the engine sees it.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use mortise_model::manifest::{Capabilities, Manifest, Step};
use mortise_model::plugin::{
    Diff, Finding, Invocation, Metrics, Observed, Outcome, Plugin, Reach, Request,
};
use mortise_model::review::Review;
use mortise_model::{Digest, Failure, FailureKind, Json};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasmtime::component::{ComponentNamedList, Lift, Lower};

use crate::answer;
use crate::bindings::types;
use crate::call::invoke;
use crate::code::Code;
use crate::grant::Grant;
use crate::host::off_thread;
use crate::scope::{Mode, Scope, Subject, printable};

#[derive(Clone)]
pub(crate) struct Sandboxed {
    pub code: Arc<Code>,
    pub manifest: Arc<Manifest>,
    /// Its bytes are those of a plugin that ships in this binary.
    pub shipped: bool,
}

impl Sandboxed {
    /// Read anew for each call, so that revoking a grant stops a run that is under way.
    pub fn current_grant(&self) -> Arc<Grant> {
        self.code.host.grants.of(&self.code.digest).unwrap_or_else(|| {
            let asked = self.shipped.then(|| Grant::as_asked(&self.manifest));
            Arc::new(asked.unwrap_or_default())
        })
    }

    fn scope(&self, function: &'static str, mode: Mode, reach: &Reach) -> Arc<Scope> {
        let grant = if mode == Mode::Pure { Arc::default() } else { self.current_grant() };
        let subject =
            Subject { manifest: self.manifest.clone(), grant, reach: reach.clone(), mode };
        Scope::new(self.code.host.clone(), function, Some(subject))
    }

    async fn call<P, R>(&self, scope: &Arc<Scope>, arguments: P) -> Result<R, Failure>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        (R,): ComponentNamedList + Lift + Send + Sync + 'static,
    {
        let compiled = self.code.compiled().await.map_err(|failure| self.unusable(failure))?;
        invoke(scope, compiled, compiled.export(scope.function)?, arguments).await
    }

    /// Calls a function that answers with JSON or a failure.
    async fn ask<P, T>(&self, scope: Arc<Scope>, arguments: P) -> Result<T, Failure>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        T: DeserializeOwned,
    {
        match self.call::<P, Result<String, types::Failure>>(&scope, arguments).await? {
            Ok(text) => answer::json(&scope, &text),
            Err(failure) => Err(answer::failure(&scope, failure)),
        }
    }

    async fn findings<P>(&self, scope: Arc<Scope>, arguments: P) -> Result<Vec<Finding>, Failure>
    where
        P: ComponentNamedList + Lower + Send + Sync,
    {
        let mut findings: Vec<Finding> = self.ask(scope, arguments).await?;
        for finding in &mut findings {
            let texts = [&mut finding.code, &mut finding.message].into_iter();
            for text in texts.chain(&mut finding.help).chain(&mut finding.file) {
                *text = printable(text);
            }
        }
        Ok(findings)
    }

    async fn exports(&self, function: &str) -> Result<bool, Failure> {
        let compiled = self.code.compiled().await.map_err(|failure| self.unusable(failure))?;
        Ok(compiled.export(function).is_ok())
    }

    fn unusable(&self, failure: Failure) -> Failure {
        let message = format!("cannot load plugin `{}`: {}", self.manifest.name, failure.message);
        Failure { message, ..failure }
    }
}

fn encode(request: &impl Serialize) -> Result<String, Failure> {
    serde_json::to_string(request).map_err(|error| {
        Failure::new(FailureKind::Fatal, format!("cannot write the request as JSON: {error}"))
    })
}

#[async_trait]
impl Plugin for Sandboxed {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn digest(&self) -> &Digest {
        &self.code.digest
    }

    fn grant(&self) -> Capabilities {
        self.current_grant().capabilities.clone()
    }

    async fn bytes(&self) -> Result<Bytes, Failure> {
        let code = self.code.clone();
        off_thread(move || code.bytes()).await.map_err(|failure| self.unusable(failure))
    }

    async fn validate(&self, request: &Request, reach: &Reach) -> Result<Vec<Finding>, Failure> {
        self.findings(self.scope("validate", Mode::Pure, reach), (encode(request)?,)).await
    }

    async fn diff(&self, request: &Request, reach: &Reach) -> Result<Diff, Failure> {
        self.ask(self.scope("diff", Mode::Pure, reach), (encode(request)?,)).await
    }

    async fn step(&self, step: Step, request: &Request, reach: &Reach) -> Outcome {
        let scope = self.scope(step.as_str(), Mode::Change, reach);
        let outcome =
            async { answer::outcome(&scope, self.call(&scope, (encode(request)?,)).await?) };
        outcome.await.unwrap_or_else(|failure| Outcome::Failed { state: None, failure })
    }

    async fn read(&self, request: &Request, reach: &Reach) -> Result<Option<Observed>, Failure> {
        let scope = self.scope("read", Mode::Look, reach);
        let arguments = (encode(request)?,);
        match self.call::<_, Result<Option<String>, types::Failure>>(&scope, arguments).await? {
            Ok(seen) => seen.map(|text| answer::json(&scope, &text)).transpose(),
            Err(failure) => Err(answer::failure(&scope, failure)),
        }
    }

    async fn preflight(&self, request: &Request, reach: &Reach) -> Result<Vec<Finding>, Failure> {
        if !self.exports("preflight").await? {
            return Ok(Vec::new());
        }
        self.findings(self.scope("preflight", Mode::Look, reach), (encode(request)?,)).await
    }

    async fn review(
        &self,
        request: &Request,
        review: &Review,
        reach: &Reach,
    ) -> Result<Vec<Finding>, Failure> {
        if !self.exports("review").await? {
            return Ok(Vec::new());
        }
        let arguments = (encode(request)?, encode(review)?);
        self.findings(self.scope("review", Mode::Pure, reach), arguments).await
    }

    async fn console(&self, request: &Request, reach: &Reach) -> Result<Option<String>, Failure> {
        if !self.exports("console").await? {
            return Ok(None);
        }
        self.ask(self.scope("console", Mode::Look, reach), (encode(request)?,)).await
    }

    async fn act(&self, action: &Invocation, request: &Request, reach: &Reach) -> Outcome {
        let scope = self.scope("act", Mode::Change, reach);
        let outcome = async {
            let arguments = (encode(request)?, action.name.as_str(), encode(&action.arguments)?);
            answer::outcome(&scope, self.call(&scope, arguments).await?)
        };
        outcome.await.unwrap_or_else(|failure| Outcome::Failed { state: None, failure })
    }

    async fn metrics(&self, request: &Request, reach: &Reach) -> Result<Option<Metrics>, Failure> {
        if !self.exports("metrics").await? {
            return Ok(None);
        }
        let scope = self.scope("metrics", Mode::Watch, reach);
        let metrics: Option<Metrics> = self.ask(scope.clone(), (encode(request)?,)).await?;
        metrics.iter().try_for_each(|metrics| answer::metrics(&scope, metrics)).map(|()| metrics)
    }

    async fn migrate(&self, request: &Request, from: &str, reach: &Reach) -> Result<Json, Failure> {
        if !self.exports("migrate").await? {
            return Ok(request.state.clone());
        }
        self.ask(self.scope("migrate", Mode::Pure, reach), (encode(request)?, from)).await
    }
}
