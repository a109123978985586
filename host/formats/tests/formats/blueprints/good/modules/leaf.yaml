mortise: 1
plugins:
  dns:
outputs: { one: 1 }
