tosca_definitions_version: cloudify_dsl_1_5
imports:
  - http://www.getcloudify.org/spec/cloudify/3.4/types.yaml
  - http://www.getcloudify.org/spec/aws-plugin/1.4.1/plugin.yaml
  - http://www.getcloudify.org/spec/fabric-plugin/1.4.1/plugin.yaml
  - https://example.com/types.yaml
node_templates:
  ip:
    type: cloudify.aws.nodes.ElasticIP
    properties: { use_external_resource: true }
  hosts:
    type: cloudify.aws.nodes.Instance
    instances: { deploy: 2 }
    properties:
      os_family: windows
      parameters: { placement_group: near }
    interfaces:
      cloudify.interfaces.lifecycle:
        create: launch.sh
        configure: fabric.fabric_plugin.tasks.run_script
        start: https://example.com/start.sh
    relationships:
      - { type: cloudify.aws.relationships.instance_connected_to_elastic_ip, target: ip }
workflows:
  install: workflows/install.py
policies:
  three:
    type: cloudify.policies.scaling
    properties: { default_instances: 3 }
outputs:
  which: { value: { get_attribute: [hosts, ip] } }
  later: { value: { get_capability: [other, url] } }
