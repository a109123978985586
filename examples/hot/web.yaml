heat_template_version: wallaby

description: Serves a folder on a server.

parameters:
  server: {type: string}
  root: {type: string}
  port: {type: number}

resources:
  config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: root}, {name: port}]
      config: {get_file: scripts/serve.sh}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties:
      config: {get_resource: config}
      server: {get_param: server}
      actions: [CREATE, UPDATE, DELETE]
      input_values:
        root: {get_param: root}
        port: {get_param: port}

outputs:
  log:
    value: {get_attr: [deployment, deploy_stdout]}
