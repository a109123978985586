# The names and properties that Cloudify's types.yaml has had, in releases 3 and 4 together.
node_types:
  cloudify.nodes.Root: {}
  cloudify.nodes.Compute:
    derived_from: cloudify.nodes.Root
    properties:
      ip: { default: "" }
      os_family: { default: linux }
      install_agent: { required: false }
      cloudify_agent: { default: {} }
      agent_config: { type: cloudify.datatypes.AgentConfig, default: {} }
  cloudify.nodes.Container: { derived_from: cloudify.nodes.Compute }
  cloudify.nodes.Tier: &root { derived_from: cloudify.nodes.Root }
  cloudify.nodes.Volume: *root
  cloudify.nodes.FileSystem:
    derived_from: cloudify.nodes.Root
    properties:
      use_external_resource: { default: false }
      partition_type: { default: 83 }
      fs_type: {}
      fs_mount_path: {}
    interfaces:
      cloudify.interfaces.lifecycle:
        configure: cloudify.fs.mkfs
  cloudify.nodes.ObjectStorage: *root
  cloudify.nodes.Network: *root
  cloudify.nodes.Subnet: *root
  cloudify.nodes.Port: *root
  cloudify.nodes.Router: *root
  cloudify.nodes.LoadBalancer: *root
  cloudify.nodes.VirtualIP: *root
  cloudify.nodes.SecurityGroup: *root
  cloudify.nodes.SoftwareComponent: *root
  cloudify.nodes.ApplicationModule: *root
  cloudify.nodes.DBMS: &software { derived_from: cloudify.nodes.SoftwareComponent }
  cloudify.nodes.Database: *root
  cloudify.nodes.ApplicationServer: *software
  cloudify.nodes.MessageBusServer: *software
  cloudify.nodes.WebServer:
    derived_from: cloudify.nodes.SoftwareComponent
    properties:
      port: { default: 80 }

data_types:
  cloudify.datatypes.AgentConfig:
    properties:
      install_method: &optional { required: false }
      user: *optional
      key: *optional
      password: *optional
      port: *optional
      name: *optional
      service_name: *optional
      network: *optional
      uri: *optional
      protocol: *optional
      transport: *optional
      fabric_env: *optional
      process_management: *optional
      min_workers: *optional
      max_workers: *optional
      disable_requiretty: *optional
      executable_temp_path: *optional
      heartbeat: *optional
      log_level: *optional
      log_max_bytes: *optional
      log_max_history: *optional
      env: *optional
      extra: *optional

relationships:
  cloudify.relationships.depends_on:
    properties:
      connection_type: { default: all_to_all }
  cloudify.relationships.connected_to: { derived_from: cloudify.relationships.depends_on }
  cloudify.relationships.contained_in: { derived_from: cloudify.relationships.depends_on }

plugins:
  script: {}
  cloudify: {}
