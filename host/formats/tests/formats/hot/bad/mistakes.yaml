heat_template_version: 2016-10-14
parameter_groups: [{parameters: [sise]}]
parameters:
  size: {type: integer}
  name: {type: string, constraints: [{range: {min: 1}}, {length: {}}]}
  odd: {type: number, default: 4, constraints: [{modulo: {step: 2, offset: 1}}]}
conditions:
  round: {not: round}
  late: {equals: [{get_resource: web}, a]}
resources:
  web:
    type: OS::Nova::Server
    depends_on: [name]
    condition: rund
    flavor: m1.small
    properties: {image: {get_param: nam}, flavour: m1.small}
  group:
    type: OS::Neutron::SecurityGroup
    properties:
      rules: [{protocol: tcp, remote_ip_prefx: 10.0.0.0/8}]
  computed:
    type: OS::Neutron::SecurityGroup
    properties:
      rules: {repeat: {for_each: {X: [a]}, template: {remote_ip_prefx: X}}}
  script:
    type: OS::Heat::SoftwareConfig
    properties: {group: script, config: {get_file: absent.sh}, outputs: [{name: result}]}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties: {config: {get_resource: script}, server: {get_resource: web}}
outputs:
  removed: {value: {Ref: name}}
  early: {value: {if: [true, a]}}
  attribute: {value: {get_attr: [web, first_adress]}}
  output: {value: {get_attr: [deployment, reslt]}}
  replace: {value: {str_replace: {template: a}}}
  split: {value: {str_split: [",", a, 1]}}
