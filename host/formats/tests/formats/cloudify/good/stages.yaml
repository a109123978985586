tosca_definitions_version: cloudify_dsl_1_2
imports: [cloudify/types/types.yaml]
inputs:
  workers: { default: 3 }
node_templates:
  front:
    type: cloudify.nodes.Compute
    instances:
      deploy: 2
    properties:
      ip: localhost
  back:
    type: cloudify.nodes.Compute
    capabilities: { scalable: { properties: { default_instances: 2 } } }
    properties:
      ip: db.example.com
  db:
    type: cloudify.nodes.WebServer
    relationships:
      - { type: cloudify.relationships.contained_in, target: back }
  app:
    type: cloudify.nodes.WebServer
    instances:
      deploy: { get_input: workers }
    properties:
      port: 81
    interfaces:
      cloudify.interfaces.lifecycle:
        create: create.sh
        start:
          implementation: start.sh
          max_retries: 2
          inputs:
            url: { concat: [{ get_attribute: [SELF, host] }, ":", { get_property: [SELF, port] }] }
            ip: { get_attribute: [front, ip] }
        stop: stop.sh
        delete: delete.sh
    relationships:
      - type: cloudify.relationships.contained_in
        target: front
        target_interfaces:
          cloudify.interfaces.relationship_lifecycle:
            preconfigure: prepare.sh
      - type: cloudify.relationships.connected_to
        target: db
        source_interfaces:
          cloudify.interfaces.relationship_lifecycle:
            establish: connect.sh
        target_interfaces:
          cloudify.interfaces.relationship_lifecycle:
            postconfigure:
              implementation: admit.sh
              inputs:
                port: { get_property: [TARGET, port] }
            unlink: dismiss.sh
  report:
    type: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        start: report.py
    relationships:
      - type: cloudify.relationships.depends_on
        target: app
        properties:
          connection_type: all_to_one
