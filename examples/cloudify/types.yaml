node_types:
  yard.nodes.Service:
    derived_from: cloudify.nodes.ApplicationServer
    properties:
      port: { type: integer }
      program: { type: string, description: The path of a Python program in the blueprint }
      title: { type: string, default: "" }
    interfaces:
      cloudify.interfaces.lifecycle:
        create: scripts/install.sh
        start: scripts/start.sh
        stop: scripts/stop.sh

relationships:
  yard.relationships.reads_from:
    derived_from: cloudify.relationships.connected_to
    # These run on the store's host.
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        postconfigure: scripts/admit.sh
        unlink: scripts/dismiss.sh
