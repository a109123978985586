blueprint.yaml: |
  heat_template_version: 2016-10-14
  parameters:
    greeting: { type: string }
  resources:
    settings:
      type: OS::Heat::CloudConfig
      properties:
        cloud_config:
          run_cmd: [id]
    node:
      type: OS::Nova::Server
      properties:
        image: debian-12
        flavor: small
        user_data_format: RAW
        user_data:
          str_replace:
            template: { get_file: boot.yaml }
            params: { GREETING: { get_param: greeting } }
boot.yaml: |
  #cloud-config
  write_files:
    - path: /etc/motd
      contents: GREETING
mend: { run_cmd: runcmd, contents: content }
