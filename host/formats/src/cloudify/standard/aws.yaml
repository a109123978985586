# Those types of Cloudify's AWS plugin, release 1, that have a portable counterpart.
node_types:
  cloudify.aws.nodes.Instance:
    derived_from: cloudify.nodes.Compute
    properties:
      <<: &common
        use_external_resource: { default: false }
        resource_id: { default: "" }
        aws_config: { default: {} }
      name: { default: "" }
      tags: { default: {} }
      image_id: { default: "" }
      instance_type: { default: "" }
      use_password: { default: false }
      parameters: { default: {} }
  cloudify.aws.nodes.SecurityGroup:
    derived_from: cloudify.nodes.SecurityGroup
    properties:
      <<: *common
      description: { default: "" }
      tags: { default: {} }
      rules: { default: [] }
  cloudify.aws.nodes.ElasticIP:
    derived_from: cloudify.nodes.VirtualIP
    properties:
      <<: *common
      domain: { default: "" }
  cloudify.aws.nodes.KeyPair:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      private_key_path: { default: "" }

relationships:
  cloudify.aws.relationships.instance_connected_to_elastic_ip: &connected
    derived_from: cloudify.relationships.connected_to
  cloudify.aws.relationships.instance_connected_to_security_group: *connected
  cloudify.aws.relationships.instance_connected_to_keypair: *connected
