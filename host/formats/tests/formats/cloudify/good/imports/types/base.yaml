imports:
  - http://www.getcloudify.org/spec/cloudify/3.4/types.yaml
  - service.yaml
data_types:
  Limits:
    properties:
      files: { type: integer, default: 1 }
      memory: { type: integer, default: 2 }
      threads: { type: integer, default: 3 }
      swap: { required: false }
node_types:
  Base:
    derived_from: cloudify.nodes.Root
    properties:
      limits: { type: Limits, default: { memory: 20 } }
      mode: { default: 0 }
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: create.sh
          inputs: { a: { default: inherited }, b: { default: inherited } }
        configure:
          implementation: configure.sh
          inputs: { dropped: { default: true } }
        start:
          implementation: base.sh
          inputs: { dropped: { default: true } }
        stop: stop.sh
