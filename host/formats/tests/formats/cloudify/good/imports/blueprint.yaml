tosca_definitions_version: cloudify_dsl_1_3
imports:
  - types/service.yaml
  - types/base.yaml
  - http://www.getcloudify.org/spec/diamond-plugin/1.3.3/plugin.yaml
node_templates:
  host:
    type: cloudify.nodes.Compute
    properties: { ip: 192.0.2.7, cloudify_agent: { user: deploy, port: 2222 } }
  service:
    type: Service
    properties:
      limits: { files: 64 }
      mode: 0644
    interfaces:
      cloudify.interfaces.lifecycle:
        create: { inputs: { b: own } }
        configure: { implementation: other.sh }
        stop: {}
      cloudify.interfaces.monitoring:
        start: diamond.diamond_agent.tasks.add_collectors
      maintenance:
        back_up: back-up.sh
    relationships: [{ type: cloudify.relationships.contained_in, target: host }]
  bucket:
    type: cloudify.aws.nodes.Bucket
    properties: { name: { get_property: [service, limits, files] } }
workflows:
  back_up: workflows/back_up.py
groups:
  all:
    members: [host]
    policies:
      heal: { type: cloudify.policies.types.host_failure }
