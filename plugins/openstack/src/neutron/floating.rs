//! An instance's port, and the one floating IP that can lead to it.

use mortise_sdk::{Json, Result, json};

use super::{FloatingIp, Item, Port, list, marked};
use crate::api::if_found;

/// The port that Mortise made for this server, or the first of one that was imported.
pub fn port_of(server: &str) -> Result<Option<Item<Port>>> {
    let ports = list::<Port>(&[("device_id", server)])?.into_iter();
    let ports = ports.filter(|port| port.device_id == server);
    Ok(ports.min_by_key(|port| (port.mark().is_none(), port.ipv4().is_none(), port.id.clone())))
}

pub fn leading_to(port: &Item<Port>) -> Result<Option<Item<FloatingIp>>> {
    let all = list::<FloatingIp>(&[("port_id", &port.id)])?;
    Ok(all.into_iter().find(|it| it.port_id.as_ref() == Some(&port.id)))
}

/// The fields that lead a floating IP to a port. Neutron will not choose among several addresses.
pub fn towards(port: &Item<Port>) -> Json {
    json!({ "port_id": port.id, "fixed_ip_address": port.ipv4().map(|it| &it.ip_address) })
}

pub fn release(floating: &Item<FloatingIp>) -> Result<()> {
    if_found(floating.change(json!({ "port_id": null }))).map(drop)
}

/// Gives a server its own floating IP back, if it has one and no other leads there.
pub fn put_back(server: &str) -> Result<()> {
    let Some(port) = port_of(server)? else { return Ok(()) };
    let Some(mark) = port.mark() else { return Ok(()) };
    let own = marked::<FloatingIp>(mark)?.into_iter().find(|it| it.port_id.is_none());
    if let Some(own) = own
        && leading_to(&port)?.is_none()
    {
        // The instance may be on its way out too.
        if_found(own.change(towards(&port)))?;
    }
    Ok(())
}
