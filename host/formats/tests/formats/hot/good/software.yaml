heat_template_version: 2016-10-14
resources:
  password:
    type: OS::Heat::RandomString
    properties:
      length: 12
      character_classes: [{class: hexdigits, min: 2}]
      character_sequences: [{sequence: "-_"}]
  flag:
    type: OS::Heat::Value
    properties: {value: "on", type: boolean}
  nothing:
    type: OS::Heat::None
    properties: {anything: [1]}
  handle: {type: "OS::Heat::WaitConditionHandle"}
  wait:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, count: 2, timeout: 90}
  settings:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config: {runcmd: [{get_attr: [handle, curl_cli]}]}
  boot:
    type: OS::Heat::MultipartMime
    properties:
      parts:
        - config: {get_resource: settings}
        - {config: "echo early", subtype: cloud-boothook, filename: early}
  web:
    type: OS::Nova::Server
    properties:
      image: debian-12
      flavor: m1.small
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_resource: boot}
  manifest:
    type: OS::Heat::SoftwareConfig
    properties:
      group: puppet
      options: {enable_verbose: true, tags: web}
      inputs: [{name: user, default: shop}, {name: password}, {name: unset}]
      outputs: [{name: result}, {name: trouble, error_output: true}]
      config: include shop
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties:
      config: {get_resource: manifest}
      server: {get_resource: web}
      actions: [CREATE, DELETE]
      input_values: {password: {get_resource: password}, extra: [true]}
