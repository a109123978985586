//! What a target is, who it logs in as, and what could be made there. Nothing here changes anything.

use std::sync::Arc;

use futures::future::join_all;
use mortise_model::files::Bundle;
use mortise_model::finding::{Condition, Finding};
use mortise_model::manifest::{Hook, example_reference};
use mortise_model::target::{PORTABLE_IMAGES, PORTABLE_SIZES, Target};
use mortise_model::{Address, Diagnostic, Failure, Json, Value};
use mortise_service::{
    Caller, CheckStatus, Error, ErrorKind, Result, TargetCheck, TargetDetails, TargetTest,
};

use crate::check::unplaced;
use crate::context::{Binding, Context};
use crate::record::{Record, Spec};
use crate::retry::patiently;
use crate::{Engine, Found};

pub async fn show(engine: &Engine, caller: &Caller, name: &str) -> Result<TargetDetails> {
    let (_, target) = open(engine, caller, name)?;
    let (credentials, diagnostics) = match engine.accounts.source(&target).await {
        Ok(source) => (source, Vec::new()),
        Err(failure) => (None, vec![diagnostic(failure)]),
    };
    Ok(TargetDetails { name: name.to_owned(), config: target.table(), credentials, diagnostics })
}

pub async fn test(engine: &Engine, caller: &Caller, name: &str) -> Result<TargetTest> {
    let (cx, target) = open(engine, caller, name)?;
    let (identity, types) = tokio::join!(engine.accounts.identify(&target), types(&cx, &target));
    let mut diagnostics = Vec::new();
    let identity = identity.map_err(|it| diagnostics.push(diagnostic(it))).ok().flatten();
    let types = types.map_err(|found| diagnostics.push(*found)).unwrap_or_default();
    if !diagnostics.is_empty() {
        let checks = Vec::new();
        return Ok(TargetTest { name: name.to_owned(), ok: false, identity, diagnostics, checks });
    }
    let checks = join_all(types.iter().map(|binding| check(&cx, binding))).await;
    cx.audit.flush(engine).await;
    // A cloud that lacks volumes, or one of the images, is still of use.
    let ok = types.iter().zip(&checks).all(|(binding, checks)| {
        !binding.kind.spec().machine || checks.iter().any(|it| it.status != CheckStatus::Failed)
    });
    Ok(TargetTest { name: name.to_owned(), ok, identity, diagnostics, checks: checks.concat() })
}

fn open(engine: &Engine, caller: &Caller, name: &str) -> Result<(Arc<Context>, Arc<Target>)> {
    let cx = Context::new(engine, caller, "", &Record::default(), false);
    let target = cx.target(name).map_err(|found| {
        let exists = engine.targets.contains_key(name);
        let kind = if exists { ErrorKind::Forbidden } else { ErrorKind::NotFound };
        Error { help: found.help, ..Error::new(kind, found.message) }
    })?;
    Ok((cx, target))
}

async fn types(cx: &Context, target: &Arc<Target>) -> Found<Vec<Binding>> {
    let Target { name, provider, .. } = &**target;
    let plugin = cx.catalogue.plugin(provider).await?.ok_or_else(|| {
        let message = format!("`{provider}`, the provider of target `{name}`, is not installed");
        Diagnostic::error("unknown-provider", message)
            .help("install it with `mortise plugin install`, or mend the target's `provider`")
    })?;
    let mut types = Vec::new();
    for name in plugin.manifest().types.keys() {
        let kind = cx.catalogue.exact(provider, name).await?;
        types.push(Binding { kind, target: target.clone() });
    }
    Ok(types)
}

async fn check(cx: &Arc<Context>, binding: &Binding) -> Vec<TargetCheck> {
    let spec = binding.kind.spec();
    let example = spec.examples.first().cloned().unwrap_or_else(|| Json::Object(<_>::default()));
    if !(spec.machine && spec.portable && example.is_object()) {
        return vec![preflight(cx, binding, example).await];
    }
    let pairs = PORTABLE_IMAGES.iter().flat_map(|image| PORTABLE_SIZES.map(|size| [*image, size]));
    let tries = pairs.map(|pair| {
        let mut config = example.clone();
        (config["image"], config["size"]) = (pair[0].into(), pair[1].into());
        async move { (pair, preflight(cx, binding, config).await) }
    });
    let tried = join_all(tries.collect::<Vec<_>>()).await;
    // Each is judged at its best, so that a missing image is not blamed on every size.
    let best = |property: &str, name: &str| {
        let with_it = tried.iter().filter(|(pair, _)| pair.contains(&name)).map(|(_, it)| it);
        let best = with_it.min_by_key(|it| (it.status, it.diagnostics.len()))?;
        Some(TargetCheck { with: Some(format!("{property} {name}")), ..best.clone() })
    };
    let images = PORTABLE_IMAGES.map(|name| best("image", name));
    images.into_iter().chain(PORTABLE_SIZES.map(|name| best("size", name))).flatten().collect()
}

async fn preflight(cx: &Arc<Context>, binding: &Binding, example: Json) -> TargetCheck {
    let kind = &binding.kind;
    let verdict = |status, diagnostics| TargetCheck {
        type_name: kind.name.clone(),
        with: None,
        status,
        diagnostics,
    };
    let mut config = Value::from(example);
    forget_references(&mut config);
    let fits = kind.config.fit(&mut config).is_empty();
    if !fits || !kind.has_hook(Hook::Preflight) {
        return verdict(CheckStatus::Unchecked, Vec::new());
    }
    let (spec, files) = (Spec { config, ..Spec::default() }, Arc::new(Bundle(<_>::default())));
    let call = cx.call(binding, &Address::new(&*kind.name), &spec, files, None);
    let ask = || async {
        let _turn = cx.turn(binding).await;
        kind.plugin.preflight(&call.request, &call.reach).await
    };
    let found: Vec<_> = match patiently(&cx.engine, ask).await {
        Ok(findings) => findings.iter().filter(holds_for_one).map(unplaced).collect(),
        Err(failure) => vec![diagnostic(failure)],
    };
    match (found.is_empty(), found.iter().any(Diagnostic::is_error)) {
        (true, _) => verdict(CheckStatus::Fine, found),
        (_, false) => verdict(CheckStatus::Warning, found),
        (_, true) => verdict(CheckStatus::Failed, found),
    }
}

fn holds_for_one(finding: &&Finding) -> bool {
    match &finding.provided {
        Some(Condition::OverQuota { free, needs, .. }) => needs > free,
        other => other.is_none(),
    }
}

/// The objects that an example refers to do not exist, as in a first plan.
fn forget_references(value: &mut Value) {
    match value {
        Value::List(items) => items.iter_mut().for_each(forget_references),
        Value::Map(entries) => entries.values_mut().for_each(forget_references),
        Value::String(text) if example_reference(text).is_some() => *value = Value::Unknown,
        _ => {}
    }
}

fn diagnostic(failure: Failure) -> Diagnostic {
    let found = Diagnostic::error(failure.code(), &failure.message);
    Diagnostic { help: failure.hint, detail: failure.detail, ..found }
}
