blueprint.yaml: |
  heat_template_version: 2016-10-14
  resources:
    rules:
      type: OS::Neutron::SecurityGroup
      properties:
        rules: [{ protocol: tcp, port_range_min: 80, port_range_max: 80 }]
    node:
      type: OS::Nova::Server
      properties: { image: debian-12, flavor: small, security_groups: [{ get_resource: rules }] }
  outputs:
    url:
      value:
        str_replace:
          template: http://HOST:8080/
          params: { HOST: { get_attr: [node, first_address] } }
mend: { "80, port_range_max: 80": "8080, port_range_max: 8080" }
