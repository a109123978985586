mortise: 1
resources:
  back: { blueprint: blueprint.yaml }
