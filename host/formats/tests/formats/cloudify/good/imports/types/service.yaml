imports: [base.yaml]
node_types:
  Service:
    derived_from: Base
    properties:
      limits: { type: Limits, default: { threads: 30 } }
    interfaces:
      cloudify.interfaces.lifecycle:
        start:
          implementation: script.script_runner.tasks.run
          inputs: { script_path: { default: start.sh } }
