//! The interfaces that an instance is launched with, besides or in place of its own.

use aws_sdk_ec2::types::InstanceNetworkInterfaceSpecification as Specification;
use aws_sdk_ec2::types::builders::InstanceNetworkInterfaceSpecificationBuilder;

use crate::config::interfaces::Interface;

/// EC2 gives no public address to an instance that has several, and refuses the very question.
pub fn with_own(
    own: InstanceNetworkInterfaceSpecificationBuilder,
    stated: &[Interface],
) -> Vec<Specification> {
    let own = if stated.is_empty() { own } else { own.set_associate_public_ip_address(None) };
    let own = stated.iter().all(|it| it.index != 0).then(|| own.build());
    own.into_iter().chain(stated.iter().map(specification)).collect()
}

fn specification(interface: &Interface) -> Specification {
    Specification::builder()
        .device_index(interface.index.into())
        .delete_on_termination(interface.id.is_none())
        .set_network_interface_id(interface.id.clone())
        .set_subnet_id(interface.subnet.clone())
        .set_private_ip_address(interface.private_ip.clone())
        .set_groups(interface.firewalls.clone().filter(|ids| !ids.is_empty()))
        .build()
}
