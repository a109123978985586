blueprint.yaml: |
  heat_template_version: 2016-10-14
  resources:
    node:
      type: OS::Nova::Server
      properties:
        image: debian-12
        flavor: small
        user_data_format: RAW
        user_data: |
          packages: [nginx]
mend: --fix
