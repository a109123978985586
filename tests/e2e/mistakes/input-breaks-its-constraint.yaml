blueprint.yaml: |
  mortise: 1
  inputs:
    name: { type: string, pattern: "^[a-z]+$", constraint_description: use small letters only }
inputs.yaml: "name: Shop\n"
arguments: [--inputs, inputs.yaml]
mend: { Shop: shop }
