//! A key pair, which is only recorded. A local instance needs no login.

use mortise_sdk::portable::keypair::{Config, Outputs, examples};
use mortise_sdk::{Outcome, Request, ResourceType, done};

pub const KEYPAIR: ResourceType<Config, Outputs> = ResourceType::new("keypair", record)
    .validate(|request| Ok(request.config.findings()))
    .examples(examples)
    .portable();

fn record(request: &Request<Config>) -> Outcome<Outputs> {
    let name = format!("local-keypair-{}", request.id);
    done((), Outputs { name, public_key: request.config.key(request)? })
}
