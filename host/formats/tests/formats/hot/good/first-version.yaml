heat_template_version: 2013-05-23
parameter_groups:
  - {label: All, parameters: [name, count]}
parameters:
  name:
    type: string
    label: Its name
    default: web
    constraints:
      - {length: {min: 2, max: 8}, description: Two to eight characters}
      - allowed_pattern: \A[a-z]+\Z
  count:
    type: number
    default: 3
    constraints: [{range: {min: 1}}, {modulo: {step: 2, offset: 1}}]
  switch: {type: string, default: yes, constraints: [{allowed_values: [true, false, 1]}]}
  mode: {type: number, default: 0644}
  password: {type: string, hidden: true, constraints: [{custom_constraint: barbican.secret}]}
  address: {type: string, constraints: [{custom_constraint: mac_addr}]}
resources:
  handle: {type: "AWS::CloudFormation::WaitConditionHandle"}
  wait:
    type: AWS::CloudFormation::WaitCondition
    properties: {Handle: {Ref: handle}, Timeout: "60"}
  server:
    type: OS::Nova::Server
    metadata:
      AWS::CloudFormation::Init: {config: {packages: {apt: {nginx: []}}}}
    properties: {image: debian-12, flavor: m1.small, user_data: "#!/bin/sh\ncfn-init\n"}
outputs:
  joined: {value: {"Fn::Join": ["-", [{Ref: name}, {"Fn::Base64": plain}]]}}
  selected: {value: {"Fn::Select": ["1", {"Fn::Split": [",", "a,b"]}]}}
  replaced: {value: {"Fn::Replace": [{$x: a}, $x$x]}}
  only_data: {value: {map_merge: [{a: 1}]}}
