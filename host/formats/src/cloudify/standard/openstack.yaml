# Those types of Cloudify's OpenStack plugin, releases 1 and 2, that have a portable counterpart.
node_types:
  cloudify.openstack.nodes.Server:
    derived_from: cloudify.nodes.Compute
    properties:
      <<: &common
        use_external_resource: { default: false }
        create_if_missing: { default: false }
        resource_id: { default: "" }
        openstack_config: { default: {} }
      server: { default: {} }
      image: { default: "" }
      flavor: { default: "" }
      management_network_name: { default: "" }
      use_password: { default: false }
  cloudify.openstack.nodes.SecurityGroup: &group
    derived_from: cloudify.nodes.SecurityGroup
    properties:
      <<: *common
      security_group: { default: {} }
      description: { default: "" }
      rules: { default: [] }
      disable_default_egress_rules: { default: false }
  cloudify.openstack.nodes.FloatingIP: &address
    derived_from: cloudify.nodes.VirtualIP
    properties:
      <<: *common
      floatingip: { default: {} }
  cloudify.openstack.nodes.KeyPair:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      keypair: { default: {} }
      private_key_path: { default: "" }
  cloudify.openstack.nova_net.nodes.SecurityGroup: *group
  cloudify.openstack.nova_net.nodes.FloatingIP: *address

relationships:
  cloudify.openstack.server_connected_to_floating_ip: &connected
    derived_from: cloudify.relationships.connected_to
  cloudify.openstack.server_connected_to_security_group: *connected
  cloudify.openstack.server_connected_to_keypair: *connected
