//! Software deployments. Each is a `script` on its server, in which `deployment.sh` does the work
//! of Heat's agent and its hooks.

use mortise_model::Value;
use mortise_model::expr::{Expr, ExprKind};

use super::Reads::{By, Formula, Name};
use super::names::{DEPLOYMENT, SERVER};
use super::{Building, Subject, Type, config, either, field};
use crate::foreign::properties::Table;
use crate::foreign::properties::Use::{Own, Unapplied};
use crate::foreign::resources::reference;
use crate::foreign::unsupported;
use crate::hot::attributes::no_attribute;
use crate::hot::null;
use crate::hot::translator::Translator;

const RUNNER: &str = include_str!("deployment.sh");

pub(super) static DEPLOYMENT_TYPE: Type = Type {
    ours: "script",
    table: Table {
        name: DEPLOYMENT,
        uses: &[
            ("config", Own),
            ("server", Own),
            ("input_values", Own),
            ("actions", Own),
            // It runs over SSH, which always brings the result back.
            ("signal_transport", Own),
            (
                "name",
                Unapplied(
                    "deployments on one server take turns in the order of `depends_on`, and not of their names",
                ),
            ),
        ],
        required: &["server"],
        unsupported: "",
    },
    id: Name,
    attributes: &[
        ("deploy_stdout", By(output)),
        ("deploy_stderr", By(output)),
        (
            "deploy_status_code",
            Formula(
                "has(it.outputs.deploy_status_code) ? int(it.outputs.deploy_status_code) : null",
            ),
        ),
        ("*", By(output)),
    ],
    lacking: "",
    finish: deployment,
};

/// `given` wins over the defaults, and the rest is what the runner and Heat's scripts expect.
const ENVIRONMENT: &str = "[merge([toMap(flatten([inputs]).map(it, [it.name, dig(it, ['default'], null)])), given])]\
    .map(all, merge([toMap(all.map(key, [key, pythonText(all[key])])), fixed, {'HEAT_INPUTS': keys(all).join(' ')}]))[0]";

fn deployment(building: &mut Building, translator: &mut Translator) {
    let (it, span) = (building.it, &building.it.span);
    let Some(server) = building.take(&["server"]) else { return };
    let own = translator.template.follow(it, &["server"], SERVER);
    building.resource.on =
        Some(own.map_or(server.clone(), |own| reference(&own.name, &[], &server.span)));

    let config = building.take(&["config"]).map_or(null(span), |id| config::config_of(&id));
    let [text, group, inputs, outputs, options] =
        ["config", "group", "inputs", "outputs", "options"].map(|key| field(&config, key));
    let actions = building.take(&["actions"]).unwrap_or(null(span));
    let actions = either(actions, &Expr::formula("['CREATE', 'UPDATE']", &[], span).simplified());
    let refusal =
        |what, at: &Expr, help| Expr::refusal(unsupported(what, &at.span, help), &at.span);
    let holes = [
        ("text", &text),
        ("group", &group),
        ("outputs", &outputs),
        ("options", &options),
        ("actions", &actions),
        (
            "other_group",
            &refusal(
                "deploying a config of this group",
                &group,
                "give the config `group: script` or `group: puppet`",
            ),
        ),
        (
            "other_option",
            &refusal(
                "one of these options",
                &options,
                "keep to `modulepath`, `tags`, `enable_debug` and `enable_verbose`",
            ),
        ),
        (
            "other_action",
            &refusal(
                "one of these actions",
                &actions,
                "choose from `CREATE`, `UPDATE`, `DELETE`, `SUSPEND` and `RESUME`",
            ),
        ),
    ];
    let compute = |code| Expr::formula(code, &holes, span).simplified();
    let fixed = [
        ("deploy_server_id", server),
        ("deploy_stack_id", Expr::reference("deployment", &["name"], span)),
        ("deploy_resource_name", Expr::string(&it.name, span)),
        ("deploy_signal_transport", Expr::string("NO_SIGNAL", span)),
        (
            "HEAT_CONFIG",
            if text.constant() == Some(Value::Null) {
                Expr::string("", span)
            } else {
                text.clone()
            },
        ),
        (
            "HEAT_GROUP",
            compute(
                "group in ['script', 'puppet'] ? group : text == null ? 'script' : other_group",
            ),
        ),
        (
            "HEAT_ACTIONS",
            compute(
                "actions.all(it, it in ['CREATE', 'UPDATE', 'DELETE', 'SUSPEND', 'RESUME']) ? actions.join(' ') : other_action",
            ),
        ),
        (
            "HEAT_ERRORS",
            compute(
                "flatten([outputs]).map(it, bool(dig(it, ['error_output'], false)), it.name).join(' ')",
            ),
        ),
        (
            "HEAT_PUPPET_OPTIONS",
            compute(
                "group != 'puppet' ? '' : [compact(merge([options]))].map(it, it.map(key, \
                 key in ['modulepath', 'tags'] ? '--' + key + '=' + it[key] \
                 : key in ['enable_debug', 'enable_verbose'] ? (bool(it[key]) ? key.replace('enable_', '--') : '') \
                 : key == 'enable_facter' && bool(it[key]) || key == 'enable_hiera' && !bool(it[key]) ? '' \
                 : other_option))[0].join(' ')",
            ),
        ),
    ];
    let given = building.take(&["input_values"]).unwrap_or(null(span));
    let holes = [("inputs", &inputs), ("given", &given), ("fixed", &Expr::map(fixed, span))];
    building.mapped.set("env", Expr::formula(ENVIRONMENT, &holes, span));
    building.mapped.set("sudo", Expr::literal(Value::Bool(true), span));

    let runner = |step: &str| {
        Expr::map([("inline", Expr::string(RUNNER.replace("@STEP@", step), span))], span)
    };
    building.mapped.set("configure", runner("configure"));
    let holes = [("actions", &actions), ("runner", &runner("delete"))];
    building.set(
        "delete",
        Some(Expr::formula("'DELETE' in actions ? runner : null", &holes, span).simplified()),
    );
}

/// Undoes the runner's escapes. What the config did not write is null.
fn output(subject: &mut Subject, translator: &mut Translator) -> Option<Expr> {
    let (name, at) = (subject.name, &subject.it.span);
    if let Some(declared) =
        declared_outputs(subject, translator).filter(|_| !name.starts_with("deploy_std"))
        && !declared.iter().any(|it| it == name)
    {
        let known = declared.iter().map(String::as_str).chain([
            "deploy_stdout",
            "deploy_stderr",
            "deploy_status_code",
        ]);
        translator.report.0.push(no_attribute(subject.of, name, at).suggest(name, known));
        return None;
    }
    let code = r"name in it.outputs ? it.outputs[name].replace('%0A', '\n').replace('%0D', '\r').replace('%25', '%') : null";
    Some(Expr::formula(code, &[("it", subject.it), ("name", &Expr::string(name, at))], at))
}

/// The names of its config's outputs, if the template writes them out.
fn declared_outputs(subject: &Subject, translator: &mut Translator) -> Option<Vec<String>> {
    let config = translator.template.follow(subject.of, &["config"], super::names::CONFIG)?;
    let Some(outputs) = translator.property(config, &["outputs"]) else { return Some(Vec::new()) };
    let ExprKind::List(outputs) = &outputs.kind else { return None };
    outputs.iter().map(|it| Some(field(it, "name").constant()?.as_str()?.to_owned())).collect()
}
