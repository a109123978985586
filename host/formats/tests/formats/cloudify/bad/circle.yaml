tosca_definitions_version: cloudify_dsl_1_1
imports: [cloudify/types/types.yaml]
node_templates:
  web:
    type: cloudify.nodes.WebServer
    properties:
      port: { concat: [1, { get_property: [SELF, port] }] }
