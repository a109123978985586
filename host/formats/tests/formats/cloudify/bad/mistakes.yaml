tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml, missing.yaml]
node_types:
  Loop: { derived_from: Loop }
  App:
    derived_from: cloudify.nodes.Root
    properties:
      port: { type: integer }
      peer: { default: 0 }
    interfaces:
      cloudify.interfaces.lifecycle:
        start: { implementation: start.sh, inputs: { mode: {} } }
node_templates:
  loop: { type: Loop }
  untyped: { propertis: {} }
  a:
    type: App
    properties: { prot: 80 }
    relationships:
      - { type: cloudify.relationships.contained_in, target: b }
      - { type: cloudify.relationships.conected_to, target: lop }
  b:
    type: App
    properties: { port: "80", peer: { get_property: [a, peers] } }
    relationships:
      - { type: cloudify.relationships.contained_in, target: a }
      - { type: cloudify.relationships.contained_in, target: loop }
outputs:
  own: { value: { get_property: [SELF, port] } }
  short: { value: { get_attribute: [a] } }
  empty: { description: nothing }
