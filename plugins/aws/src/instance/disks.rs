//! The disks that an instance is launched with.

use aws_sdk_ec2::types::builders::EbsBlockDeviceBuilder;
use aws_sdk_ec2::types::{BlockDeviceMapping, EbsBlockDevice, Image};
use mortise_sdk::{Failure, Result};

use crate::config::instance::{ExtraDisk, Extras};
use crate::config::volume::Disk;

pub fn mappings(
    image: &Image,
    root_gb: Option<u32>,
    aws: &Extras,
) -> Result<Option<Vec<BlockDeviceMapping>>> {
    let root = root(image, root_gb, &aws.root.clone().unwrap_or_default())?;
    let mut all = Vec::from_iter(root);
    for disk in aws.disks.iter().flatten() {
        all.retain(|earlier| earlier.device_name != disk.volume.device);
        all.push(extra(disk)?);
    }
    Ok(Some(all).filter(|all| !all.is_empty()))
}

/// Under any name but the image's own root device, EC2 would add a second disk. An image may ask
/// for its root volume to outlive the instance, and nothing would then know of it.
fn root(image: &Image, size: Option<u32>, disk: &Disk) -> Result<Option<BlockDeviceMapping>> {
    let mut disks = image.block_device_mappings().iter();
    let own = disks.find(|it| it.device_name == image.root_device_name).and_then(|it| it.ebs());
    let Some(device) = own.and(image.root_device_name()).or(disk.device.as_deref()) else {
        if size.is_none() && *disk == Disk::default() {
            return Ok(None);
        }
        return Err(Failure::invalid("the image's root volume is not known, so it cannot be set")
            .hint("allow `ec2:DescribeImages` and use an image whose root is on EBS, or set `aws.root.device`")
            .at(if size.is_some() { "/disk_gb" } else { "/aws/root" }));
    };
    let (size, least) = (size.map(i32::try_from).transpose()?, own.and_then(|it| it.volume_size));
    if let Some((size, least)) = size.zip(least).filter(|(size, least)| size < least) {
        return Err(Failure::invalid(format!(
            "the image needs {least} GiB, and the disk has {size}"
        ))
        .hint(format!("write {least} or more"))
        .at("/disk_gb"));
    }
    let ebs = ebs(disk)?.delete_on_termination(true).set_volume_size(size.or(least));
    Ok(Some(BlockDeviceMapping::builder().device_name(device).ebs(ebs.build()).build()))
}

fn extra(disk: &ExtraDisk) -> Result<BlockDeviceMapping> {
    let mapping = BlockDeviceMapping::builder().set_device_name(disk.volume.device.clone());
    let mapping = match &disk.instance_store {
        _ if disk.omit == Some(true) => mapping.no_device(""),
        Some(name) => mapping.virtual_name(name),
        None => mapping.ebs(
            ebs(&disk.volume)?
                .delete_on_termination(disk.keep != Some(true))
                .set_volume_size(disk.size_gb.map(i32::try_from).transpose()?)
                .set_snapshot_id(disk.snapshot.clone())
                .build(),
        ),
    };
    Ok(mapping.build())
}

fn ebs(disk: &Disk) -> Result<EbsBlockDeviceBuilder> {
    Ok(EbsBlockDevice::builder()
        .set_volume_type(disk.kind.as_deref().map(Into::into))
        .set_iops(disk.iops.map(i32::try_from).transpose()?)
        .set_encrypted(disk.encryption())
        .set_kms_key_id(disk.kms_key.clone()))
}
