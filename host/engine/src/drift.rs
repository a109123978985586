//! Comparing the record with what exists.

use mortise_model::{DeploymentName, Diagnostic};
use mortise_service::{Caller, Drift, DriftedResource, Result};

use crate::Engine;
use crate::context::Context;
use crate::plan::{Refreshed, differences, is_comparable, refresh};
use crate::record::Record;

pub async fn drift(
    engine: &Engine,
    caller: &Caller,
    name: &DeploymentName,
    record: Record,
) -> Result<Drift> {
    let cx = Context::new(engine, caller, name.as_str(), &record, false);
    let mut seen = record.clone();
    let Refreshed { mut found, silent } =
        refresh(&cx, &mut seen, |object| record.is_current(object)).await;
    cx.audit.flush(engine).await;
    if found.iter().any(Diagnostic::is_error) {
        return Err(cx.refusal(found, &Default::default()));
    }
    cx.present(&mut found, &Default::default());
    let mut drift = Drift {
        deployment: name.clone(),
        resources: Vec::new(),
        compared: 0,
        not_compared: Vec::new(),
        diagnostics: found,
    };
    for object in record.in_order().into_iter().filter(|object| record.is_current(object)) {
        let now = &seen.objects[&object.id];
        let machine = object.machine.as_ref().and_then(|id| seen.objects.get(id));
        let gone = now.gone || machine.is_some_and(|machine| machine.gone);
        let answers = machine.is_none_or(|machine| !silent.contains(&machine.id));
        if !(gone || answers && is_comparable(&cx, object).await) {
            drift.not_compared.push(object.address().clone());
            continue;
        }
        drift.compared += 1;
        let properties = differences(&object.spec.config, &now.spec.config);
        if gone || !properties.is_empty() {
            let (resource, type_name) = (object.address().clone(), object.type_name.clone());
            drift.resources.push(DriftedResource { resource, type_name, gone, properties });
        }
    }
    Ok(drift)
}
