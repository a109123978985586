//! Waiting for cloud-init, so that no step races it for the package lock.

use mortise_model::{Failure, FailureKind, Json};

use crate::protocol::Request;
use crate::transport::Stay;
use crate::workplace::Folder;

const REGARDLESS: &str = "to go on regardless, set `login: { cloud_init: false }` on the machine";

pub(crate) async fn wait(folder: &Folder) -> Result<(), Failure> {
    let place = &folder.place;
    let reply = folder.ask(Stay::Command, Request::boot(&folder.path)).await?;
    // Null where cloud-init has written nothing.
    let record: Json = serde_json::from_slice(reply.body()).unwrap_or_default();
    let (record, stage) = (&record["v1"], record["v1"]["stage"].as_str());

    if reply.head == "running" {
        let message = match stage {
            Some(stage) => format!("cloud-init is still running on {place}, in stage {stage}"),
            None if record.is_null() => format!("cloud-init has yet to start on {place}"),
            None => format!("cloud-init is still running on {place}"),
        };
        let hint = format!("see /var/log/cloud-init-output.log there; {REGARDLESS}");
        return Err(Failure::new(FailureKind::Transient, message).hint(hint));
    }
    let cause = match (errors(record).join("; "), stage) {
        (errors, _) if !errors.is_empty() => errors,
        (_, Some(stage)) => format!("it was cut off in stage {stage}"),
        _ => return Ok(()),
    };
    let mut failure =
        Failure::new(FailureKind::Fatal, format!("cloud-init failed on {place}: {cause}"))
            .coded("cloud-init-failed")
            .hint(format!("mend the machine's user data, or, {REGARDLESS}"));
    failure.detail = end_of_log(folder).await;
    Err(failure)
}

/// `result.json` has one list, and `status.json` one for each stage. The `recoverable_errors` of
/// later versions are warnings, such as that a key is deprecated.
fn errors(record: &Json) -> Vec<&str> {
    let stages = record.as_object().into_iter().flat_map(|stages| stages.values());
    let lists = [record].into_iter().chain(stages).filter_map(|it| it["errors"].as_array());
    lists.flatten().filter_map(Json::as_str).collect()
}

async fn end_of_log(folder: &Folder) -> Option<String> {
    let reply = folder.ask(Stay::Brief, Request::boot_log(&folder.path)).await.ok()?;
    let log = String::from_utf8_lossy(reply.body());
    Some(log.trim_end().to_owned()).filter(|log| !log.is_empty())
}
