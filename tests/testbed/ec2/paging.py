"""Pages for the lists that EC2 pages."""

from collections.abc import Callable
from xml.etree.ElementTree import SubElement

from testbed.ec2.behaviour import Behaviour
from testbed.ec2.query import Call, Ec2Error, Reply

# For each action: the element that holds its items, and the parameter that names items by ID.
LISTS = {
    "DescribeImages": ("imagesSet", "ImageId"),
    "DescribeInstances": ("reservationSet", "InstanceId"),
    "DescribeInternetGateways": ("internetGatewaySet", "InternetGatewayId"),
    "DescribeNatGateways": ("natGatewaySet", "NatGatewayId"),
    "DescribeNetworkInterfaces": ("networkInterfaceSet", "NetworkInterfaceId"),
    "DescribeRouteTables": ("routeTableSet", "RouteTableId"),
    "DescribeSecurityGroupRules": ("securityGroupRuleSet", "SecurityGroupRuleId"),
    "DescribeSecurityGroups": ("securityGroupInfo", "GroupId"),
    "DescribeSubnets": ("subnetSet", "SubnetId"),
    "DescribeVolumes": ("volumeSet", "VolumeId"),
    "DescribeVolumesModifications": ("volumeModificationSet", "VolumeId"),
    "DescribeVpcs": ("vpcSet", "VpcId"),
}


def page(call: Call, behaviour: Behaviour, send: Callable[[Call], Reply]) -> Reply:
    if call.action not in LISTS or call.members(LISTS[call.action][1]):
        return send(call)
    token = call.params.get("NextToken")
    if token and not token.isdigit():
        raise Ec2Error("InvalidPaginationToken", f"The token '{token}' is not valid")
    reply = send(call.without("NextToken").plus(MaxResults="1000000"))
    if not reply.ok:
        return reply

    size = min(behaviour.page_size, int(call.params.get("MaxResults", behaviour.page_size)))
    start = int(token or 0)
    end = 0 if behaviour.empty_first_page and not token else start + size
    root = reply.tree()
    root[:] = [element for element in root if element.tag != "nextToken"]
    for listing in root.findall(LISTS[call.action][0]):
        if end < len(listing):
            SubElement(root, "nextToken").text = str(end)
        listing[:] = listing[start:end]
    return Reply.of(root)
