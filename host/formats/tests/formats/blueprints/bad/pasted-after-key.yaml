mortise: 1

resources: {}
