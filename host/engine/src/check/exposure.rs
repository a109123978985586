//! Secrets that flow to where others could read them.

use mortise_model::blueprint::Blueprint;
use mortise_model::expr::Key;
use mortise_model::value::child_pointer;
use mortise_model::{Diagnostic, Value};

use crate::graph::{Graph, Member};
use crate::schema::properties;

const CODE: &str = "secret-exposed";

/// In each property that its type marks `x-public`.
pub fn in_config(member: &Member, config: &Value, found: &mut Vec<Diagnostic>) {
    let Some(binding) = member.binding.as_ref().filter(|_| config.has_secret()) else { return };
    let public = properties(&binding.kind.spec().config).filter(|it| it.1["x-public"] == true);
    for (name, _) in public {
        for inner in config.field(name).unwrap_or_default().marked().secret {
            let message =
                format!("a secret goes into `{name}`, which others can read in the clear");
            let span = member.declared.with.span_of(&(child_pointer("", name) + &inner));
            let help = "take it out, and give it to the machine in a script's `env` or a file";
            found.push(Diagnostic::warning(CODE, message).help(help).at(span));
        }
    }
}

/// Only a native blueprint can say that an output is secret. In another format, one that shows a
/// secret parameter is suspect, and one that shows a password made for the purpose is not.
pub fn in_outputs(
    blueprint: &Blueprint,
    graph: &Graph,
    values: &[Value],
    found: &mut Vec<Diagnostic>,
) {
    for (name, value) in graph.outputs(values) {
        let output = &blueprint.outputs[&name];
        if output.secret || !value.has_secret() {
            continue;
        }
        let mut from_input = false;
        output.value.references(&mut |root, path, _| {
            if let ("inputs", [Key::Name(name), ..]) = (root, path) {
                from_input |= blueprint.inputs.get(name).is_some_and(|input| input.secret);
            }
        });
        let help = match blueprint.format.as_str() {
            "mortise" => {
                "add `secret: true` to the output if that is meant, or take the secret out"
            }
            _ if from_input => "take the secret out, unless it is meant for `outputs --reveal`",
            _ => continue,
        };
        let message = format!("a secret goes into the plain output `{name}`, so it is masked");
        found.push(Diagnostic::warning(CODE, message).help(help).at(&output.value.span));
    }
}
