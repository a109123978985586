heat_template_version: wallaby

description: A web server on a network of its own, set up by software deployments.

parameters:
  image:
    type: string
    default: debian-12
  flavor:
    type: string
    default: small
  public_net:
    type: string
    default: public
    description: The network that floating IPs come from.
  greeting:
    type: string
    default: Hello from Heat
    constraints:
      - length: {min: 1, max: 80}
  port:
    type: number
    default: 8080
    constraints:
      - range: {min: 1024, max: 65535}

resources:
  net:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: net}
      cidr: 192.168.40.0/24
  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info:
        network: {get_param: public_net}
  router_interface:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        # Mortise may log in from anywhere. Once you know from where, name that network here.
        - {protocol: tcp, port_range_min: 22, port_range_max: 22} # mortise: allow(open-to-world)
        - protocol: tcp
          port_range_min: {get_param: port}
          port_range_max: {get_param: port}

  site_folder:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        write_files:
          - {path: /srv/site/robots.txt, content: "User-agent: *\n"}
  site_user:
    type: OS::Heat::SoftwareConfig
    properties:
      config: |
        #!/bin/sh
        useradd --system site
  boot:
    type: OS::Heat::MultipartMime
    properties:
      parts:
        - config: {get_resource: site_folder}
        - config: {get_resource: site_user}

  server_port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      security_groups: [{get_resource: firewall}]
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - port: {get_resource: server_port}
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_resource: boot}
  floating_ip:
    type: OS::Neutron::FloatingIP
    depends_on: router_interface
    properties:
      floating_network: {get_param: public_net}
      port_id: {get_resource: server_port}

  page_config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: puppet
      inputs: [{name: greeting}]
      outputs: [{name: root}]
      config: {get_file: manifests/page.pp}
  page:
    type: OS::Heat::SoftwareDeployment
    properties:
      config: {get_resource: page_config}
      server: {get_resource: server}
      input_values:
        greeting: {get_param: greeting}

  web:
    type: web.yaml
    properties:
      server: {get_resource: server}
      root: {get_attr: [page, root]}
      port: {get_param: port}

outputs:
  url:
    value:
      make_url:
        scheme: http
        host: {get_attr: [floating_ip, floating_ip_address]}
        port: {get_param: port}
  web_log:
    value: {get_attr: [web, log]}
