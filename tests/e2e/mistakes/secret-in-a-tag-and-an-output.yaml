blueprint.yaml: |
  mortise: 1
  inputs:
    password: { type: string, secret: true }
  resources:
    ip:
      type: address
      with:
        tags: { login: "admin:${{ inputs.password }}" }
  outputs:
    url: postgres://admin:${{ inputs.password }}@db
arguments: [-i, password=hunter2-hunter2]
mend: { "admin:${{ inputs.password }}": admin }
