tosca_definitions_version: cloudify_dsl_1_3
imports:
  - http://www.getcloudify.org/spec/cloudify/3.4/types.yaml
  - http://www.getcloudify.org/spec/diamond-plugin/1.3.3/plugin.yaml
inputs:
  busy: { default: 80 }
node_templates:
  host:
    type: cloudify.nodes.Compute
    properties: { ip: 192.0.2.1 }
    interfaces:
      cloudify.interfaces.monitoring_agent:
        install: diamond.diamond_agent.tasks.install
      cloudify.interfaces.monitoring:
        start:
          implementation: diamond.diamond_agent.tasks.add_collectors
          inputs:
            collectors_config: { CPUCollector: {}, NetworkCollector: {} }
  worker:
    type: cloudify.nodes.ApplicationServer
    capabilities:
      scalable:
        properties: { default_instances: 2, max_instances: 6 }
    relationships:
      - { type: cloudify.relationships.contained_in, target: host }
  spare:
    type: cloudify.nodes.Root
groups:
  spares: { members: [spare] }
  hosts:
    members: [host]
    policies:
      mend:
        type: cloudify.policies.types.host_failure
        properties: { service: [cpu.total.system], interval_between_workflows: 60 }
        triggers:
          heal:
            type: cloudify.policies.triggers.execute_workflow
            parameters: { workflow: heal }
      shrink:
        type: cloudify.policies.types.threshold
        properties: { service: cpu.total.user, threshold: 10, upper_bound: false }
        triggers:
          scale:
            type: cloudify.policies.triggers.execute_workflow
            parameters:
              workflow: scale
              workflow_parameters: { scalable_entity_name: worker, delta: -1 }
      grow:
        type: cloudify.policies.types.threshold
        properties: { service: cpu.total.user, threshold: { get_input: busy }, stability_time: 30 }
        triggers:
          scale:
            type: cloudify.policies.triggers.execute_workflow
            parameters:
              workflow: scale
              workflow_parameters: { scalable_entity_name: worker, delta: 2 }
      full:
        type: cloudify.policies.types.threshold
        properties: { service: memory.MemFree, threshold: 1000000 }
        triggers:
          scale:
            type: cloudify.policies.triggers.execute_workflow
            parameters: { workflow: scale }
policies:
  three:
    type: cloudify.policies.scaling
    properties: { default_instances: 3, max_instances: UNBOUNDED }
    targets: [spares]
