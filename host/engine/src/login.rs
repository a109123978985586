//! Where the host may log in, and with what.
//!
//! A machine's `login` output is only a plugin's word, and a blueprint only a deployer's. So a
//! target's credentials go to the machines that its own provider made, and to those that both the
//! blueprint and the target's `hosts` name.

use std::sync::Arc;

use mortise_model::machine::{Access, LOGIN_OUTPUT, Login, Transport, Workplace};
use mortise_model::target::Target;
use mortise_model::{Address, Diagnostic, Failure, FailureKind, ObjectId, Value};

use crate::context::{Binding, Context};
use crate::graph::{Graph, NodeId};
use crate::record::{Object, Spec};

/// What a resource says under `login`. None if that is not known yet, or is wrong.
pub fn access(
    graph: &Graph,
    id: NodeId,
    values: &[Value],
    errors: &mut Vec<Diagnostic>,
) -> Option<Access> {
    let Some(login) = &graph.member(id)?.declared.login else { return Some(Access::default()) };
    let value = graph.evaluate(id, login, values, errors);
    let (mut access, before) = (Access::default(), errors.len());
    let mut wrong = |key: &str, message: String| {
        let found = Diagnostic::error("invalid-value", message);
        let help = "put a password in quotes; `sudo` and `cloud_init` are `true` or `false`, and \
                    `jump` is `[USER@]HOST[:PORT]`";
        errors.push(found.help(help).at(login.span_of(&format!("/{key}"))));
    };
    let Value::Map(entries) = value.exposed() else {
        if !value.has_unknown() {
            wrong("", format!("`login` must be a map, and is {}", value.kind()));
        }
        return None;
    };
    for (key, value) in entries {
        match (key.as_str(), value.exposed()) {
            (_, Value::Unknown | Value::Null) => {}
            ("password", Value::String(text)) => access.password = Some(text.clone()),
            ("private_key", Value::String(text)) => access.private_key = Some(text.clone()),
            ("sudo", Value::Bool(sudo)) => access.sudo = *sudo,
            ("cloud_init", Value::Bool(wait)) => access.cloud_init = Some(*wait),
            ("jump", Value::String(text)) => match text.clone().try_into() {
                Ok(jumps) => access.jump = Some(jumps),
                Err(why) => wrong(key, why),
            },
            (_, value) => wrong(key, format!("`login` cannot have {} as `{key}`", value.kind())),
        }
    }
    (errors.len() == before && !value.has_unknown()).then_some(access)
}

/// What must never be shown of it.
pub fn credentials(access: &Access) -> Value {
    let texts = access.password.iter().chain(&access.private_key);
    Value::List(texts.cloned().map(Value::String).collect()).into_secret()
}

/// Finds now what would stop the host from logging in later.
pub fn check(
    cx: &Context,
    graph: &Graph,
    id: NodeId,
    spec: &Spec,
    values: &[Value],
    errors: &mut Vec<Diagnostic>,
) {
    let Some(member) = graph.member(id) else { return };
    let (Some(Binding { kind, target }), declared) = (&member.binding, &member.declared) else {
        return;
    };
    let access = access(graph, id, values, errors).unwrap_or_default();
    cx.secrets.learn(&credentials(&access));
    let mut admit = |host: &str, span| {
        if let Err(Failure { message, hint, .. }) = admit(target, host) {
            errors.push(Diagnostic {
                help: hint,
                ..Diagnostic::error("forbidden-host", message).at(span)
            });
        }
    };
    if let Some(property) = kind.address_property()
        && let Some(address) = spec.config.field(property).as_ref().and_then(Value::as_str)
    {
        admit(address, declared.with.span_of(&format!("/{property}")));
    }
    let Some(login) = &declared.login else { return };
    for jump in access.jump.iter().flat_map(|jumps| &jumps.0) {
        admit(&jump.host, login.span_of("/jump"));
    }
    if !kind.spec().machine {
        let message = format!("`login` means nothing on a `{}`, which is not a machine", kind.name);
        let found = Diagnostic::error("misplaced-key", message).at(&login.span);
        errors.push(found.help("set it on the instance or the host"));
    }
}

fn denied(message: String) -> Failure {
    Failure::new(FailureKind::Denied, message)
}

fn admit(target: &Target, host: &str) -> Result<(), Failure> {
    if target.admits(host) {
        return Ok(());
    }
    let name = &target.name;
    Err(denied(format!("`{host}` is not among the hosts of target `{name}`"))
        .hint(format!("add it to `hosts` under `[targets.{name}]` in config.toml")))
}

impl Context {
    /// Whether the deployment only uses a machine, and neither makes nor ends it.
    pub async fn was_there_before(&self, machine: &Object) -> bool {
        self.bind(machine).await.is_ok_and(|binding| binding.kind.address_property().is_some())
    }

    /// A resource's folder on a machine.
    pub async fn workplace(
        &self,
        machine: &Object,
        resource: &ObjectId,
    ) -> Result<Arc<dyn Workplace>, Failure> {
        let binding = self.bind(machine).await.map_err(|it| denied(it.message))?;
        let claim = Claim {
            name: machine.address(),
            login: machine.login(),
            config: &machine.spec.config,
            access: &machine.placement.access,
        };
        let login = Login { deployment_key: self.key.clone(), ..vouch(&binding, claim)? };
        Ok(self.engine.machines.workplace(&machine.id, &login, &binding.target, resource))
    }
}

/// What a plugin and a blueprint say of a machine.
pub struct Claim<'a> {
    pub name: &'a Address,
    pub login: Option<Login>,
    pub config: &'a Value,
    pub access: &'a Access,
}

pub fn vouch(Binding { kind, target }: &Binding, machine: Claim) -> Result<Login, Failure> {
    let (plugin, grant, name) = (kind.plugin_name(), kind.plugin.grant(), machine.name);
    let mut login = machine.login.ok_or_else(|| {
        let message = format!("plugin `{plugin}` gave `{name}` no usable `{LOGIN_OUTPUT}`");
        Failure::new(FailureKind::Fatal, message).hint("tell its author")
    })?;
    let granted = match login.transport {
        Transport::Ssh => grant.ssh_machines,
        Transport::Local => grant.local_machines,
    };
    if !granted {
        return Err(denied(format!("plugin `{plugin}` is not granted machines of this kind"))
            .hint(format!("run `mortise plugin grant {plugin}`")));
    }
    login.access = machine.access.clone();
    for jump in login.access.jump.iter().flat_map(|jumps| &jumps.0) {
        admit(target, &jump.host)?;
    }
    let Some(property) = kind.address_property() else {
        if plugin == target.provider {
            return Ok(login);
        }
        let message = format!(
            "`{name}` is a machine of `{plugin}`, which is not the provider of target `{}`",
            target.name
        );
        return Err(
            denied(message).hint(format!("give it a `target` whose provider is `{plugin}`"))
        );
    };
    login.existing = true;
    match login.transport {
        Transport::Local if target.is_the_host => Ok(login),
        Transport::Local => {
            let message = format!("target `{}` cannot run commands on this host", target.name);
            Err(denied(message).hint(format!("give `{name}` the target `local`")))
        }
        Transport::Ssh => {
            let address = machine.config.field(property).unwrap_or_default();
            login.private_address = address.as_str().unwrap_or_default().to_owned();
            login.public_address = None;
            admit(target, &login.private_address).map(|()| login)
        }
    }
}
