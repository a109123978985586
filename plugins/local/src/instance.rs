//! An instance: a work folder with a loopback address.

use mortise_sdk::portable::instance::{Config, Outputs, Transport, examples};
use mortise_sdk::portable::ports::{self, Firewalls};
use mortise_sdk::{Finding, Outcome, Request, ResourceType, Result, done};

use crate::loopback;

pub const INSTANCE: ResourceType<Config, Outputs> = ResourceType::new("instance", describe)
    .update(describe)
    .validate(validate)
    .review(|review| ports::review(review, Firewalls::Recorded))
    .examples(examples)
    .portable()
    .machine();

fn validate(request: &Request<Config>) -> Result<Vec<Finding>> {
    let config = &request.config;
    let user_data = config.user_data.as_ref().map(|_| {
        Finding::warning(
            "ignored-property",
            "a local instance never boots, so `user_data` is not run",
        )
        .help("use a `script` that is `on` this instance, or a cloud target")
        .at("/user_data")
        .whatever_the_value()
    });
    let stopped = (!config.running).then(|| {
        Finding::warning("ignored-property", "a local instance cannot be switched off")
            .help("remove `running`, or use a cloud target")
            .at("/running")
    });
    let mistakes = mortise_lint::user_data(request, config.user_data.as_deref());
    Ok(user_data.into_iter().chain(stopped).chain(mistakes).collect())
}

fn describe(request: &Request<Config>) -> Outcome<Outputs> {
    let address = loopback::address_of(&request.id);
    let (id, ip) = (loopback::instance_id(address), address.to_string());
    let zone = Some(request.config.zone.clone().unwrap_or_else(|| "local".into()));
    done((), Outputs { zone, ..Outputs::new(id, ip.clone(), Some(ip), Transport::Local, None) })
}
