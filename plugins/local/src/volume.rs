//! A volume, which is only recorded.

use mortise_sdk::portable::volume::{Config, Outputs, examples};
use mortise_sdk::{Finding, Outcome, Request, ResourceType, Result, done};

pub const VOLUME: ResourceType<Config, Outputs> = ResourceType::new("volume", record)
    .update(record)
    .validate(validate)
    .examples(examples)
    .portable();

fn validate(request: &Request<Config>) -> Result<Vec<Finding>> {
    let attached = request.config.instance.as_ref().map(|_| {
        Finding::warning("ignored-property", "a local instance gets no disk, so `device` is null")
            .help("keep the data in the script's own folder, or use a cloud target")
            .at("/instance")
            .whatever_the_value()
    });
    Ok(attached.into_iter().collect())
}

fn record(request: &Request<Config>) -> Outcome<Outputs> {
    let zone = request.config.zone.clone().unwrap_or_else(|| "local".into());
    done((), Outputs { id: format!("local-volume-{}", request.id), device: None, zone })
}
