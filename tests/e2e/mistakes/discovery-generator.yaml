blueprint.yaml: |
  heat_template_version: 2016-10-14
  parameters:
    discovery: { type: string, default: "https://discovery.etcd.io/new?size=3" }
    address: { type: string }
  resources:
    node:
      type: OS::Nova::Server
      properties:
        image: debian-12
        flavor: small
        user_data_format: RAW
        user_data:
          str_replace:
            params: { $url: { get_param: discovery }, $address: { get_param: address } }
            template: |
              #!/bin/sh
              etcd --discovery $url --initial-advertise-peer-urls http://$address:2380
mend: { "new?size=3": 0123456789abcdef0123456789abcdef }
