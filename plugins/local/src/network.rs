//! A network and a subnet, which check and record their ranges. Every address stays on loopback.

use mortise_sdk::portable::{network, subnet};
use mortise_sdk::{Outcome, Request, ResourceType, done};

pub const NETWORK: ResourceType<network::Config, network::Outputs> =
    ResourceType::new("network", record_network)
        .update(record_network)
        .validate(|request| Ok(request.config.findings()))
        .examples(network::examples)
        .portable();

pub const SUBNET: ResourceType<subnet::Config, subnet::Outputs> =
    ResourceType::new("subnet", record_subnet)
        .update(record_subnet)
        .validate(|request| Ok(request.config.findings()))
        .review(subnet::review)
        .examples(subnet::examples)
        .portable();

fn record_network(request: &Request<network::Config>) -> Outcome<network::Outputs> {
    let id = format!("local-network-{}", request.id);
    done((), network::Outputs { id, cidr: request.config.range()? })
}

fn record_subnet(request: &Request<subnet::Config>) -> Outcome<subnet::Outputs> {
    let id = format!("local-subnet-{}", request.id);
    done((), subnet::Outputs { id, cidr: request.config.range()? })
}
