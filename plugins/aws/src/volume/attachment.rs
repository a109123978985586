//! Which instance has a volume.

use aws_sdk_ec2::types::{
    Instance, InstanceStateName as Power, Volume, VolumeAttachment, VolumeAttachmentState as Link,
};
use mortise_sdk::attempt::Turn;
use mortise_sdk::portable::volume::Outputs;
use mortise_sdk::{Failure, Result};

use super::id_of;
use crate::catalogue::free_device;
use crate::ec2::{call, client, required};
use crate::instance;

pub fn of(volume: &Volume) -> Option<&VolumeAttachment> {
    volume.attachments().iter().find(|held| held.state() != Some(&Link::Detached))
}

/// Takes the next step towards the wanted instance, if there is one left.
pub fn converge(
    volume: &Volume,
    wanted: Option<&str>,
    device: Option<String>,
) -> Result<Option<Turn<Outputs>>> {
    let (id, held) = (id_of(volume)?, of(volume));
    let Some(wanted) = wanted else { return held.map(|held| end(id, held, false)).transpose() };
    let attaching = Turn::Wait(format!("{id} to attach to {wanted}"));
    if let Some(held) = held.filter(|held| held.instance_id() == Some(wanted)) {
        return Ok((held.state() != Some(&Link::Attached)).then_some(attaching));
    }
    // It leaves one instance only for another that can take it.
    let instance = instance::live(wanted)?;
    check_zone(required(volume.availability_zone(), "zone")?, &instance)?;
    let disks = instance.block_device_mappings().iter().filter_map(|disk| disk.device_name());
    let device = device.or_else(|| free_device(&disks.collect::<Vec<_>>())).ok_or_else(|| {
        Failure::invalid(format!("{wanted} has no free device from /dev/sdf to /dev/sdz"))
            .hint("attach fewer and larger volumes")
            .at("/instance")
    })?;
    if let Some(held) = held {
        return end(id, held, false).map(Some);
    }
    if matches!(instance::power(&instance), Some(Power::Running | Power::Stopped)) {
        let attach = client().attach_volume().volume_id(id).instance_id(wanted).device(device);
        call("AttachVolume", attach.send())?;
    }
    Ok(Some(attaching))
}

pub fn end(id: &str, held: &VolumeAttachment, force: bool) -> Result<Turn<Outputs>> {
    let instance = held.instance_id().unwrap_or("its instance");
    if force || held.state() == Some(&Link::Attached) {
        let detach = client().detach_volume().volume_id(id).set_force(force.then_some(true));
        call("DetachVolume", detach.set_instance_id(held.instance_id.clone()).send())?;
    }
    Ok(Turn::Wait(format!("{id} to detach from {instance}, which must not have it mounted")))
}

pub fn check_zone(zone: &str, instance: &Instance) -> Result<()> {
    let (id, its) = (instance::id_of(instance)?, instance::zone_of(instance)?);
    if its == zone {
        return Ok(());
    }
    Err(Failure::invalid(format!("a volume in {zone} cannot attach to {id}, which is in {its}"))
        .hint(format!("a volume never leaves its zone: put the instance or its subnet in `{zone}`"))
        .at("/instance"))
}
