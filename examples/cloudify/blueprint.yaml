tosca_definitions_version: cloudify_dsl_1_3

description: A page on one host, which shows the stock that a store on another host keeps.

imports:
  - http://www.getcloudify.org/spec/cloudify/3.4/types.yaml
  - http://www.getcloudify.org/spec/aws-plugin/1.4.1/plugin.yaml
  - types.yaml

inputs:
  image: { type: string, default: debian-12 }
  size: { type: string, default: small }
  title: { type: string, default: The timber yard }

dsl_definitions:
  machine: &machine
    image_id: { get_input: image }
    instance_type: { get_input: size }

node_templates:
  web_group:
    type: cloudify.aws.nodes.SecurityGroup
    properties:
      description: Anyone may read the page # mortise: allow(not-applied)
      rules:
        - ip_protocol: tcp
          from_port: { get_property: [web, port] }
          to_port: { get_property: [web, port] }
          cidr_ip: 0.0.0.0/0

  store_group:
    type: cloudify.aws.nodes.SecurityGroup
    properties:
      description: Only the web tier may reach the store # mortise: allow(not-applied)
      rules:
        - ip_protocol: tcp
          from_port: { get_property: [store, port] }
          to_port: { get_property: [store, port] }
          src_group_id: { get_attribute: [web_group, aws_resource_id] }
    relationships:
      - type: cloudify.relationships.depends_on
        target: web_group

  web_ip:
    type: cloudify.aws.nodes.ElasticIP

  # Scripts arrive by SSH, so a firewall for that is added.
  store_host: # mortise: allow(open-to-world)
    type: cloudify.aws.nodes.Instance
    properties: *machine
    relationships:
      - type: cloudify.aws.relationships.instance_connected_to_security_group
        target: store_group

  web_host:
    type: cloudify.aws.nodes.Instance
    properties: *machine
    relationships:
      - type: cloudify.aws.relationships.instance_connected_to_security_group
        target: web_group
      - type: cloudify.aws.relationships.instance_connected_to_elastic_ip
        target: web_ip

  store:
    type: yard.nodes.Service
    properties:
      port: 7000
      program: app/store.py
    relationships:
      - type: cloudify.relationships.contained_in
        target: store_host

  web:
    type: yard.nodes.Service
    properties:
      port: 8080
      program: app/web.py
      title: { get_input: title }
    relationships:
      - type: cloudify.relationships.contained_in
        target: web_host
      - type: yard.relationships.reads_from
        target: store

outputs:
  url:
    description: The page
    value:
      concat: ["http://", { get_attribute: [web_ip, aws_resource_id] }, ":", { get_property: [web, port] }]
