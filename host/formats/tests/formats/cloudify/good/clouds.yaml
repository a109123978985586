tosca_definitions_version: cloudify_dsl_1_3
imports:
  - https://getcloudify.org/spec/cloudify/4.2/types.yaml
  - https://raw.githubusercontent.com/cloudify-cosmo/cloudify-aws-plugin/1.4.4/plugin.yaml
  - plugin:cloudify-openstack-plugin?version=2.7.4
inputs:
  image: { default: debian-12 }
  flavor: { type: string, default: "" }
  port: { type: integer, default: 8080, constraints: [{ in_range: [1, 65535] }] }
  password: { default: { get_secret: db_password } }
node_templates:
  front:
    type: cloudify.aws.nodes.SecurityGroup
    properties:
      rules:
        - ip_protocol: tcp
          from_port: { get_input: port }
          to_port: 8090
          cidr_ip: 0.0.0.0/0
        - { ip_protocol: icmp, from_port: -1, to_port: -1, src_group_id: back }
  back:
    type: cloudify.openstack.nodes.SecurityGroup
    properties:
      disable_default_egress_rules: true
      rules:
        - port: 5432
          remote_group_node: front
        - { protocol: udp, ethertype: IPv6 }
        - { direction: egress, protocol: null, remote_ip_prefix: 10.0.0.0/8 }
  key:
    type: cloudify.aws.nodes.KeyPair
    properties:
      use_external_resource: yes
      resource_id: deploy
  web:
    type: cloudify.aws.nodes.Instance
    properties:
      name: web
      image_id: { get_input: image }
      instance_type: t3.micro
      agent_config: { user: admin, key: ~/.ssh/agent }
      aws_config: { aws_secret_access_key: { get_secret: aws_key } }
      parameters:
        user_data: { concat: ["echo ", { get_attribute: [ip, aws_resource_id] }] }
    relationships:
      - { type: cloudify.aws.relationships.instance_connected_to_security_group, target: front }
      - { type: cloudify.aws.relationships.instance_connected_to_keypair, target: key }
      - { type: cloudify.aws.relationships.instance_connected_to_elastic_ip, target: ip }
  ip:
    type: cloudify.aws.nodes.ElasticIP
  db:
    type: cloudify.openstack.nodes.Server
    properties:
      flavor: m1.small
      management_network_name: private
      server:
        flavor_name: { get_input: flavor }
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          inputs:
            args: { image: jammy, meta: { tier: db } }
        configure: tune.sh
    relationships:
      - { type: cloudify.relationships.depends_on, target: back }
outputs:
  web: { value: { get_attribute: [web, public_ip_address] } }
  size: { value: { get_attribute: [web, instance_type] } }
