//! The steps of a script, taken as the `script` plugin takes them.

use mortise_model::machine::{Command, Job};
use mortise_model::manifest::Step;
use mortise_model::plugin::{Outcome, Reach, Request, Wake};
use mortise_model::{Failure, FailureKind};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub const SCRIPTS: [Step; 5] =
    [Step::Create, Step::Configure, Step::Start, Step::Stop, Step::Delete];

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// What the last start script said of itself.
    stamp: String,
    /// Until it has come all the way up, a failing `stop` or `delete` script holds nothing up.
    complete: bool,
}

pub async fn step(step: Step, request: &Request, reach: &Reach) -> Outcome {
    let mut state = State::deserialize(&request.state).unwrap_or_default();
    let going_down = matches!(step, Step::Stop | Step::Delete);
    if let Some(path) = request.config[step.as_str()].as_str() {
        state.complete &= going_down;
        let failure = match spawn(step, path, request, reach).await {
            Err(failure) => return Outcome::Failed { state: None, failure },
            Ok(Job::Running) => {
                let (why, wake) = ("the script".into(), Wake::Job(request.key.to_string()));
                return Outcome::Pending { state: Some(json!(state)), why, wake };
            }
            Ok(Job::Exited(exit)) if exit.status == 0 => {
                if step == Step::Start {
                    state.stamp = String::from_utf8(exit.outputs).unwrap();
                }
                None
            }
            Ok(Job::Exited(exit)) => Some(
                Failure::new(FailureKind::Fatal, "the script is broken")
                    .detail(String::from_utf8_lossy(&exit.stdout)),
            ),
            Ok(Job::Lost) => Some(Failure::new(FailureKind::Fatal, "the script was lost")),
        };
        if let Some(failure) = failure.filter(|_| !going_down || state.complete) {
            return Outcome::Failed { state: Some(json!(state)), failure };
        }
    }
    state.complete |= step == Step::Start;
    Outcome::Done { outputs: Some(json!({ "stamp": state.stamp })), state: json!(state) }
}

async fn spawn(step: Step, path: &str, request: &Request, reach: &Reach) -> Result<Job, Failure> {
    let text = String::from_utf8(reach.files.read(path)?.to_vec()).unwrap();
    let variables = request.config["env"].as_object().into_iter().flatten();
    let command = Command {
        arguments: vec![step.to_string(), text],
        environment: variables
            .map(|(name, it)| (name.clone(), it.as_str().unwrap().into()))
            .collect(),
        ..Command::default()
    };
    reach.workplace.as_ref().unwrap().spawn(request.key.as_str(), command).await
}
