heat_template_version: rocky
resources:
  existing: {type: "OS::Nova::Server", external_id: an-id}
  web:
    type: OS::Nova::Server
    deletion_policy: Snapshot
    properties:
      image: debian-12
      flavor: {yaql: {expression: $.data, data: small}}
      admin_pass: {get_attr: [spare, mac_address]}
      networks: [{network: a}, {network: b}]
  spare:
    type: OS::Neutron::Port
    properties: {network: a}
  rule:
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: default}
  group:
    type: OS::Neutron::SecurityGroup
    properties: {rules: [{protocol: gre}]}
  playbook:
    type: OS::Heat::SoftwareConfig
    properties: {group: ansible, config: "[]"}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties: {config: {get_resource: playbook}, server: {get_resource: web}}
