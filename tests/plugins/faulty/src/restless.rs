//! A diff that is never empty. `ResourceType` rules that out, so this goes around it.

use mortise_sdk::{AnyType, Change, Diff, Effect, Finding, Json, Outcome, Result, Step};

type Request = mortise_sdk::Request<Json, Json>;

pub struct Restless(pub crate::NoteType);

impl AnyType for Restless {
    fn call_diff(&self, _: Request) -> Result<Diff> {
        let change = Change { property: "text".into(), effect: Effect::Update };
        Ok(Diff { changes: vec![change], unknown_outputs: Vec::new() })
    }

    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn describe(&self) -> Json {
        self.0.describe()
    }

    fn call_validate(&self, request: Request) -> Result<Vec<Finding>> {
        self.0.call_validate(request)
    }

    fn call_preflight(&self, request: Request) -> Result<Vec<Finding>> {
        self.0.call_preflight(request)
    }

    fn call_step(&self, step: Step, request: Request) -> Outcome<String, String> {
        self.0.call_step(step, request)
    }

    fn call_read(&self, request: Request) -> Result<Option<String>> {
        self.0.call_read(request)
    }

    fn call_migrate(&self, request: Request, from_version: &str) -> Result<Json> {
        self.0.call_migrate(request, from_version)
    }
}
