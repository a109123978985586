blueprint.yaml: |
  mortise: 1
  resources:
    setup: { type: cloud-config, with: { parts: [{ cloud_config: boot.yaml }] } }
boot.yaml: |
  runcmd:
    - echo state: ready
mend: { "echo state: ready": "'echo state: ready'" }
