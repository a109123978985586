blueprint.yaml: |
  tosca_definitions_version: cloudify_dsl_1_3
  imports: [http://www.getcloudify.org/spec/cloudify/4.3/types.yaml]
  node_templates:
    box:
      type: cloudify.nodes.Compute
      properties: { ip: 192.0.2.7, install_agent: false }
    app:
      type: cloudify.nodes.SoftwareComponent
      interfaces:
        cloudify.interfaces.lifecycle: { create: install.sh }
      relationships:
        - { type: cloudify.relationships.contained_in, target: box }
install.sh: |
  #!/bin/bash
  ctx logger info "Installing
target: local
mend: { Installing: Installing" }
