mortise: 1
inputs: { size: { type: string } }
resources:
  leaf: { blueprint: ../leaf.yaml }
