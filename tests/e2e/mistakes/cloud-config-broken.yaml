blueprint.yaml: |
  mortise: 1
  resources:
    node:
      type: instance
      with:
        image: debian-12
        user_data: |
          #cloud-config
          packages: [nginx]
           runcmd: [nginx]
mend: { "         runcmd": "        runcmd" }
