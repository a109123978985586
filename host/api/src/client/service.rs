//! [`Service`] over HTTP. The server knows the caller by the token, and not by `Caller`.

use std::time::Duration;

use async_trait::async_trait;
use indexmap::IndexMap;
use mortise_model::ids::PlanId;
use mortise_model::shell::{Inputs, Outputs, Shell};
use mortise_model::{Address, DeploymentName, Json};
use mortise_service::{
    Caller, CheckReport, Drift, Event, Explanation, Goal, History, Order, Plan, PluginCall, Result,
    Run, Series, Service, Started, Status, Submission, Summary, TargetDetails, TargetInfo,
    TargetTest, Work,
};
use reqwest::RequestBuilder;

use super::{Client, outgoing};
use crate::frames::ShellQuery;
use crate::paging::Limit;
use crate::requests::{
    ActRequest, ApplyRequest, ApproveRequest, CheckRequest, HealRequest, ResumeRequest,
    RollbackRequest, RunRequest, ScaleRequest, Terms,
};

impl Client {
    fn read(&self, name: &DeploymentName, part: &str) -> RequestBuilder {
        self.get(&["deployments", name.as_str(), part])
    }

    fn act(&self, name: &DeploymentName, action: &str) -> RequestBuilder {
        self.post(&["deployments", name.as_str(), action])
    }

    fn pursue(&self, name: &DeploymentName, goal: Goal, terms: Terms) -> Result<RequestBuilder> {
        Ok(match goal {
            Goal::Up(submission, options) => {
                let (source, particulars) = outgoing::submission(*submission, &self.limits)?;
                let choices = outgoing::choices(options);
                self.act(name, "apply").json(&ApplyRequest { source, particulars, choices, terms })
            }
            Goal::Down => self.act(name, "destroy").json(&RunRequest { terms }),
            Goal::Resume { mended } => {
                let mended = outgoing::source(mended, &self.limits)?;
                self.act(name, "resume").json(&ResumeRequest { mended, terms })
            }
            Goal::Rollback { revision } => {
                self.act(name, "rollback").json(&RollbackRequest { revision, terms })
            }
            Goal::Heal(options) => self.act(name, "heal").json(&HealRequest { options, terms }),
            Goal::Scale(resize) => self.act(name, "scale").json(&ScaleRequest { resize, terms }),
            Goal::Act(options) => {
                self.act(name, "act").json(&ActRequest { options, approved: terms.approved })
            }
        })
    }
}

#[async_trait]
impl Service for Client {
    async fn check(&self, _: &Caller, submission: Submission, online: bool) -> Result<CheckReport> {
        let (source, particulars) = outgoing::submission(submission, &self.limits)?;
        self.ask(self.post(&["check"]).json(&CheckRequest { source, particulars, online })).await
    }

    async fn plan(
        &self,
        _: &Caller,
        name: &DeploymentName,
        goal: Goal,
        save: bool,
    ) -> Result<Plan> {
        self.ask(self.act(name, "plans").json(&outgoing::plan(goal, save, &self.limits)?)).await
    }

    async fn saved_plan(&self, id: &PlanId) -> Result<Plan> {
        self.ask(self.get(&["plans", id.as_str()])).await
    }

    async fn start(&self, _: &Caller, name: &DeploymentName, order: Order) -> Result<Started> {
        let rollback_on_failure = order.rollback;
        let request = match order.work {
            Work::Goal { goal, approved } => {
                self.pursue(name, goal, Terms { approved, rollback_on_failure })?
            }
            Work::Saved(id) => self
                .post(&["plans", id.as_str(), "approve"])
                .json(&ApproveRequest { deployment: Some(name.clone()), rollback_on_failure }),
        };
        self.ask(request).await
    }

    async fn cancel(&self, _: &Caller, name: &DeploymentName) -> Result<Run> {
        self.ask(self.act(name, "cancel")).await
    }

    async fn list(&self, after: &str, limit: usize) -> Result<Vec<Summary>> {
        self.gather("deployments", after, limit).await
    }

    async fn status(&self, name: &DeploymentName) -> Result<Status> {
        self.ask(self.get(&["deployments", name.as_str()])).await
    }

    async fn metrics(&self, name: &DeploymentName) -> Result<Vec<Series>> {
        self.ask(self.read(name, "metrics")).await
    }

    async fn attach(
        &self,
        _: &Caller,
        name: &DeploymentName,
        resource: &Address,
        shell: Shell,
        inputs: Inputs,
    ) -> Result<Outputs> {
        self.shell(name, ShellQuery::new(resource.clone(), shell), inputs).await
    }

    async fn outputs(&self, name: &DeploymentName, reveal: bool) -> Result<IndexMap<String, Json>> {
        self.ask(self.read(name, "outputs").query(&[("reveal", reveal)])).await
    }

    async fn history(&self, name: &DeploymentName) -> Result<History> {
        self.ask(self.read(name, "history")).await
    }

    async fn run(&self, name: &DeploymentName, number: u32) -> Result<Run> {
        self.ask(self.get(&["deployments", name.as_str(), "runs", &number.to_string()])).await
    }

    async fn events(
        &self,
        name: &DeploymentName,
        mut after: u64,
        limit: usize,
        wait: Duration,
    ) -> Result<Vec<Event>> {
        let mut wait = u32::try_from(wait.as_millis()).unwrap_or(u32::MAX);
        let mut events: Vec<Event> = Vec::new();
        while events.len() < limit {
            let size = Limit::near(limit - events.len());
            let query = (("after", after), ("limit", size), ("wait", wait));
            let page: Vec<Event> = self.ask(self.read(name, "events").query(&query)).await?;
            let full = page.len() == size.get();
            events.extend(page);
            match events.last() {
                Some(last) if full => (after, wait) = (last.number, 0),
                _ => break,
            }
        }
        Ok(events)
    }

    async fn explain(
        &self,
        _: &Caller,
        name: &DeploymentName,
        consoles: bool,
    ) -> Result<Explanation> {
        self.ask(self.read(name, "explanation").query(&[("consoles", consoles)])).await
    }

    async fn drift(&self, _: &Caller, name: &DeploymentName) -> Result<Drift> {
        self.ask(self.act(name, "drift")).await
    }

    async fn targets(&self) -> Result<Vec<TargetInfo>> {
        self.ask(self.get(&["targets"])).await
    }

    async fn target(&self, _: &Caller, name: &str) -> Result<TargetDetails> {
        self.ask(self.get(&["targets", name])).await
    }

    async fn test_target(&self, _: &Caller, name: &str) -> Result<TargetTest> {
        self.ask(self.post(&["targets", name, "test"])).await
    }

    async fn plugin_calls(&self, plugin: &str, limit: usize) -> Result<Vec<PluginCall>> {
        let limit = [("limit", Limit::near(limit))];
        self.ask(self.get(&["plugins", plugin, "calls"]).query(&limit)).await
    }
}
