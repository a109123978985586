blueprint.yaml: |
  mortise: 1
  inputs:
    region: { type: string, default: north }
inputs.yaml: "regoin: south\n"
arguments: [--inputs, inputs.yaml]
mend: { regoin: region }
