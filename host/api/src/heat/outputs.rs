//! A stack's outputs. A secret one is masked, but to a deployer who asks for it by name.

use mortise_model::Json;
use mortise_model::value::MASK;
use serde_json::json;

use super::fault::{Fault, Result};
use super::stacks::Known;
use super::visit::Visit;
use crate::access::scope::Role;
use crate::routes::reveal_outputs;

pub async fn list(visit: Visit) -> Result<axum::Json<Json>> {
    let known = visit.stack().await?;
    let outputs: Json = known.definition.outputs.keys().map(|key| heading(&known, key)).collect();
    Ok(axum::Json(json!({ "outputs": outputs })))
}

pub async fn show(visit: Visit) -> Result<axum::Json<Json>> {
    let (known, key) = (visit.stack().await?, visit.part("output").unwrap_or_default());
    if !known.definition.outputs.contains_key(key) {
        return Err(Fault::not_found("Output", key));
    }
    let mut value = known.output(key);
    if visit.token.role >= Role::Deployer && value.to_string().contains(MASK) {
        let all = reveal_outputs(&visit.app, &visit.token, visit.from, &known.stack.deployment);
        value = all.await?.swap_remove(key).unwrap_or_default();
    }
    Ok(axum::Json(json!({ "output": output(&known, key, value) })))
}

pub fn output(known: &Known, key: &str, value: Json) -> Json {
    let mut shown = heading(known, key);
    shown["output_value"] = value;
    shown
}

fn heading(known: &Known, key: &str) -> Json {
    let description = known.definition.outputs.get(key).and_then(Option::as_deref);
    json!({ "output_key": key, "description": description.unwrap_or("No description given") })
}
