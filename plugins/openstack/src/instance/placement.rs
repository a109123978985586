//! Where an instance goes: its network, and where its public address comes from.

use mortise_sdk::{Failure, Result};

use super::config::Config;
use crate::names::Named;
use crate::neutron::{self, Item, Network, Subnet, topology};
use crate::settings::Settings;
use crate::steps::{at, from_setting};
use crate::subnet;

pub struct Placement {
    pub network: String,
    pub subnet: Option<String>,
    pub zone: Option<String>,
    /// The ID of the external network that its floating IP comes from, if it gets one.
    pub external: Option<String>,
}

impl Placement {
    /// None if the cloud has yet to allocate the project's network.
    pub fn find(config: &Config, settings: &Settings) -> Result<Option<Self>> {
        let named = config.portable.subnet.as_deref().map(neutron::resolve::<Subnet>);
        let subnet = named.transpose().map_err(at("/subnet"))?;
        let network = match (&subnet, &config.openstack.network, &settings.network) {
            (Some(subnet), ..) => Some(neutron::resolve(&subnet.network_id)?),
            (_, Some(name), _) => Some(neutron::resolve(name).map_err(at("/openstack/network"))?),
            (.., Some(name)) => Some(neutron::resolve(name).map_err(from_setting("network"))?),
            _ => topology::usual_network()?,
        };
        network.map(|network| Self::on(config, settings, &network, subnet)).transpose()
    }

    pub fn find_or_allocate(config: &Config, settings: &Settings) -> Result<Self> {
        match Self::find(config, settings)? {
            Some(placement) => Ok(placement),
            None => Self::on(config, settings, &topology::allocate_network()?, None),
        }
    }

    fn on(
        config: &Config,
        settings: &Settings,
        network: &Item<Network>,
        subnet: Option<Item<Subnet>>,
    ) -> Result<Self> {
        let (name, public) = (network.name(), config.portable.public);
        if network.subnets.is_empty() {
            return Err(Failure::invalid(format!("the network `{name}` has no subnet to join"))
                .hint("give the instance a `subnet`, or name another network"));
        }
        let subnets_zone = subnet.as_ref().and_then(|it| it.tags().remove(subnet::ZONE));
        let mut placement = Self {
            network: network.id.clone(),
            subnet: subnet.map(|it| it.id),
            zone: config.portable.zone.clone().or(subnets_zone),
            external: None,
        };
        if network.external && public == Some(false) {
            return Err(Failure::invalid(format!(
                "every address on the network `{name}` is public"
            ))
            .hint("put the instance on a private network")
            .at("/public"));
        }
        let wants_one = public.or(config.openstack.floating_ip).or(settings.public);
        if network.external || wants_one == Some(false) {
            return Ok(placement);
        }
        match topology::way_out(&network.id, placement.subnet.as_deref())? {
            Some(exit) => {
                placement.external = Some(exit.external);
                // Left to choose, Neutron might take a subnet that has no way out.
                if network.subnets.len() > 1 {
                    placement.subnet = Some(exit.subnet);
                }
            }
            None if public.or(settings.public).is_none() => {}
            // The router of a shared network is another project's, and cannot be seen.
            None if network.shared => {
                placement.external = Some(topology::external(None, settings)?.id)
            }
            None if public.is_none() => {}
            None => {
                return Err(Failure::invalid(format!(
                    "no router leads out of the network `{name}`"
                ))
                .hint("give the network `internet: true`, or remove `public`")
                .at("/public"));
            }
        }
        Ok(placement)
    }
}
