//! What a person asks of one resource: an action, or a shell on its machine.

use mortise_model::diagnostic::nearest;
use mortise_model::plugin::Invocation;
use mortise_model::shell::{Inputs, Outputs, Shell};
use mortise_model::{Address, Failure, FailureKind};
use mortise_service::{ActOptions, Error, ErrorKind, Result};

use crate::context::Context;
use crate::record::{Errand, Object, Record};

fn suggestion<'a>(given: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    match nearest(given, known.clone()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("choose from `{}`", Vec::from_iter(known.take(20)).join("`, `")),
    }
}

/// A group with one member needs no index.
fn find<'a>(record: &'a Record, address: &Address) -> Result<&'a Object> {
    let members = record.current.keys().filter(|it| it.is_within(address.as_str()));
    let (message, help) = match Vec::from_iter(members)[..] {
        [only] => return Ok(&record.objects[&record.current[only]]),
        [] if record.current.is_empty() => {
            ("the deployment has no resources".to_owned(), "deploy it with `mortise up`".to_owned())
        }
        [] => (
            format!("the deployment has no resource `{address}`"),
            suggestion(address.as_str(), record.current.keys().map(Address::as_str)),
        ),
        [first, ..] => {
            (format!("`{address}` has several members"), format!("name one, as in `{first}`"))
        }
    };
    Err(Error::new(ErrorKind::NotFound, message).help(help))
}

pub async fn admit(cx: &Context, record: &Record, options: ActOptions) -> Result<Errand> {
    let ActOptions { resource, action: name, arguments } = options;
    let object = find(record, &resource)?;
    let kind =
        cx.bind(object).await.map_err(|found| cx.refusal(vec![*found], &Default::default()))?.kind;
    let (resource, offered) = (object.address(), kind.actions(&object.spec.config));
    let invalid = |message, help| Err(Error::new(ErrorKind::Invalid, message).help(help));
    if offered.is_empty() {
        return invalid(
            format!("`{resource}` has no actions"),
            "a `script` can declare some under `actions`".to_owned(),
        );
    }
    if !offered.contains(&name) {
        return invalid(
            format!("`{resource}` has no action `{name}`"),
            suggestion(&name, offered.iter().map(String::as_str)),
        );
    }
    if let Some(spec) = kind.spec().actions.get(&name)
        && let Some(stray) = arguments.keys().find(|it| !spec.arguments.contains(it))
    {
        let help = match spec.arguments.is_empty() {
            true => "it takes none".to_owned(),
            false => suggestion(stray, spec.arguments.iter().map(String::as_str)),
        };
        return invalid(format!("`{name}` takes no argument `{stray}`"), help);
    }
    // Another run would take the place of one that is yet to be resumed.
    let is_unfinished = record.runs.last().is_some_and(|run| run.status.is_unfinished());
    if is_unfinished || !object.is_settled() {
        let message = format!("`{resource}` is part of the way through a change");
        return Err(
            Error::new(ErrorKind::Conflict, message).help("finish that with `mortise resume`")
        );
    }
    Ok(Errand { object: object.id.clone(), invocation: Invocation { name, arguments } })
}

pub async fn attach(
    cx: &Context,
    record: &Record,
    resource: &Address,
    shell: Shell,
    inputs: Inputs,
) -> Result<Outputs> {
    let object = find(record, resource)?;
    let machine = record.machine_of(object).unwrap_or(object);
    cx.bind(machine).await.map_err(|found| cx.refusal(vec![*found], &Default::default()))?;
    if machine.login().is_none() {
        let message = format!("`{}` is not a machine, nor on one", object.address());
        return Err(
            Error::new(ErrorKind::Invalid, message).help("`mortise status` shows what is on which")
        );
    }
    if machine.is_off() || machine.gone {
        let message = format!("`{}` is switched off or gone", machine.address());
        return Err(Error::new(ErrorKind::Conflict, message).help("`mortise heal` brings it back"));
    }
    let attached = async { cx.workplace(machine, &object.id).await?.attach(shell, inputs).await };
    attached.await.map_err(|Failure { kind, message, hint, .. }| {
        let kind =
            if kind == FailureKind::Denied { ErrorKind::Forbidden } else { ErrorKind::Unavailable };
        Error { help: hint, ..Error::new(kind, cx.secrets.mask(&message)) }
    })
}
