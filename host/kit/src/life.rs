//! The checks that make objects. One that passes has deleted them, and seen that they are gone.

use mortise_model::Json;
use mortise_model::manifest::Step::{Configure, Create, Delete, Start, Stop, Update};
use mortise_model::plugin::{Effect, Request};

use crate::cut::Cut;
use crate::object::Object;
use crate::report::Fault;
use crate::subject::Subject;

/// Creates an object from the first config, moves it on to each of the others, and deletes it.
pub async fn whole(subject: &Subject<'_>, configs: &[Json], cut: Cut) -> Result<(), Fault> {
    let mut object = up(subject, &configs[0], cut).await?;
    for (config, number) in configs.iter().zip(1..).skip(1) {
        let changed = change(object, config).await;
        object = changed.map_err(|fault| fault.when(&format!("on the way to config {number}")))?;
    }
    down(&mut object).await
}

pub async fn repeated_create(subject: &Subject<'_>, config: &Json) -> Result<(), Fault> {
    let mut object = Object::new(subject, config, Cut::Never);
    let request = object.request();
    object.step(Create, request.clone()).await?;
    let first = object.outputs.clone();
    object.step(Create, Request { replay: true, state: object.claim.clone(), ..request }).await?;
    object.expect_same_object(&first)?;
    object.steps(&[Configure, Start]).await?;
    down(&mut object).await
}

pub async fn delete_twice(subject: &Subject<'_>, config: &Json) -> Result<(), Fault> {
    let mut object = up(subject, config, Cut::Never).await?;
    object.steps(&[Stop]).await?;
    let state = object.state.clone();
    object.steps(&[Delete]).await?;
    object.state = state;
    object.steps(&[Delete]).await.map_err(|fault| Fault {
        help: Some("`delete` must succeed if the object is already gone".to_owned()),
        ..fault.when("the second time")
    })?;
    expect_gone(&object, &object.state).await
}

/// A `create` that was cut off leaves no state, whether or not it made anything.
pub async fn delete_without_state(subject: &Subject<'_>, config: &Json) -> Result<(), Fault> {
    let explain = |fault: Fault| Fault {
        help: Some("when `state` is null, `delete` must look for the object by `id`".to_owned()),
        ..fault.when("with no state")
    };
    let mut object = Object::new(subject, config, Cut::Never);
    object.steps(&[Create]).await?;
    let state = std::mem::replace(&mut object.state, object.claim.clone());
    object.steps(&[Delete]).await.map_err(explain)?;
    expect_gone(&object, &state).await.map_err(explain)?;

    let mut never_made = Object::new(subject, config, Cut::Never);
    never_made.steps(&[Delete]).await.map_err(explain)
}

pub async fn up<'a>(
    subject: &'a Subject<'a>,
    config: &Json,
    cut: Cut,
) -> Result<Object<'a>, Fault> {
    let mut object = Object::new(subject, config, cut);
    object.steps(&[Create, Configure, Start]).await?;
    expect_no_drift(&mut object).await?;
    Ok(object)
}

async fn down(object: &mut Object<'_>) -> Result<(), Fault> {
    object.steps(&[Stop]).await?;
    let state = object.state.clone();
    object.steps(&[Delete]).await?;
    expect_gone(object, &state).await
}

async fn change<'a>(mut object: Object<'a>, config: &Json) -> Result<Object<'a>, Fault> {
    let subject = object.subject;
    let towards = |object: &Object| Request {
        config: config.clone(),
        previous: object.config.clone(),
        ..object.request()
    };
    let diff = subject.diff(&towards(&object)).await?;
    let before = object.outputs.clone();
    let effect = diff.changes.iter().map(|change| change.effect).max();
    match effect {
        Some(Effect::Replace) if subject.spec.delete_first => {
            down(&mut object).await?;
            return up(subject, config, object.cut).await;
        }
        Some(Effect::Replace) => {
            let mut new = up(subject, config, object.cut).await?;
            down(&mut object).await?;
            expect_no_drift(&mut new)
                .await
                .map_err(|it| it.when("once the old object had gone"))?;
            return Ok(new);
        }
        Some(Effect::Restart) => object.steps(&[Stop]).await?,
        Some(Effect::Update) | None => {}
    }
    if effect.is_some() {
        object.step(Update, towards(&object)).await?;
    }
    object.config = config.clone();
    if effect == Some(Effect::Restart) {
        object.steps(&[Configure, Start]).await?;
    }
    if let Some(change) = subject.altered(&before, &object.outputs, &diff.unknown_outputs) {
        return Err(Fault::new(
            format!("an output that `diff` did not name was changed: {change}"),
            "name it in `unknown_outputs`, so that a plan does not rely on it",
        ));
    }
    expect_no_drift(&mut object).await?;
    Ok(object)
}

async fn expect_no_drift(object: &mut Object<'_>) -> Result<(), Fault> {
    if !object.can_read() {
        return Ok(());
    }
    let Some(seen) = object.read(&object.state).await? else {
        let help = "a step must not be done before `read` can see what it made";
        return Err(Fault::new("`read` does not find the object", help));
    };
    object.subject.admit_outputs("read", &seen.outputs)?;
    if let Some(property) = seen.config.keys().next() {
        return Err(Fault::new(
            format!("`read` reports drift in `{property}`, which nothing else has touched"),
            "apply the property, and report only real differences, not another spelling",
        ));
    }
    // As after a refresh, the steps that follow must work from what `read` remembers.
    object.state = seen.state;
    Ok(())
}

/// Neither the last state nor any that `create` gave may lead to an object.
async fn expect_gone(object: &Object<'_>, last: &Json) -> Result<(), Fault> {
    if !object.can_read() {
        return Ok(());
    }
    if object.read(last).await?.is_some() {
        let help = "`delete` must not be done before the object is gone";
        return Err(Fault::new("`read` still finds the object after `delete`", help));
    }
    if object.finds_a_twin().await {
        return Err(Fault::new(
            "`create` under the same key made a second object: `read` finds it after `delete`",
            "put the request's `id` on what you create, and look for it before you create",
        ));
    }
    Ok(())
}
