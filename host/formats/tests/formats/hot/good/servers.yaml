heat_template_version: 2018-08-31
parameters:
  key: {type: string, default: shop}
  ports: {type: comma_delimited_list, default: ["80", "443"]}
  with_disk: {type: boolean, default: false}
conditions:
  disk: {get_param: with_disk}
resources:
  key:
    type: OS::Nova::KeyPair
    properties:
      name: {get_param: key}
  net: {type: "OS::Neutron::Net"}
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network_id: {get_resource: net}
      cidr: 192.168.7.0/24
      dns_nameservers: [192.0.2.53]
  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: public}
  interface:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}
  front:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        repeat:
          for_each: {"%port%": {get_param: ports}}
          template: {protocol: tcp, port_range_min: "%port%", port_range_max: "%port%"}
  back:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: icmp, port_range_min: 8}
        - {remote_mode: remote_group_id}
        - {protocol: udp, ethertype: IPv6}
        - {direction: egress, protocol: 6, port_range_min: 1, port_range_max: 99, remote_ip_prefix: 10.0.0.0/8}
  database_rule:
    type: OS::Neutron::SecurityGroupRule
    properties:
      security_group: {get_resource: back}
      remote_group: {get_resource: front}
      port_range_min: 5432
      port_range_max: 5432
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      fixed_ips: [{subnet: {get_resource: subnet}}]
      security_groups: [{get_resource: front}, default]
  web:
    type: OS::Nova::Server
    properties:
      image: debian-12
      flavor: m1.small
      key_name: {get_param: key}
      metadata: {tier: web, size: 2}
      networks: [{port: {get_resource: port}}]
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public}
  association:
    type: OS::Neutron::FloatingIPAssociation
    depends_on: interface
    properties:
      floatingip_id: {get_resource: address}
      port_id: {get_resource: port}
  database:
    type: OS::Nova::Server
    deletion_policy: retain
    properties:
      flavor: m1.small
      block_device_mapping_v2: [{image: debian-12, volume_size: 20, delete_on_termination: true}]
      networks: [{network: private}]
      security_groups: [{get_resource: back}]
  disk:
    type: OS::Cinder::Volume
    properties: {size: 10}
  attachment:
    type: OS::Cinder::VolumeAttachment
    condition: disk
    properties:
      volume_id: {get_resource: disk}
      instance_uuid: {get_resource: database}
outputs:
  floating: {value: {get_attr: [web, networks, any, 1]}}
  networks: {value: {get_attr: [database, networks]}}
  fixed: {value: {get_attr: [port, fixed_ips, 0, ip_address]}}
  absent: {value: {get_resource: attachment}}
  console: {value: {get_attr: [web, console_urls]}}
