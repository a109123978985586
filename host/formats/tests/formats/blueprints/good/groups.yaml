mortise: 1
resources:
  tune: { type: script, on: app, when: "${{ index > 0 }}" }
  app: { type: script, on: web, batch: 2, tolerate: 20% }
  web: { type: instance, count: 3, when: "${{ inputs.wanted }}" }
  agent: { type: script, on: inventory.all, tolerate: 1 }
