blueprint.yaml: |
  mortise: 1
  inputs:
    workers: { type: integer, default: 1 }
  resources:
    host: { type: instance, with: { image: debian-12, size: small } }
    app:
      type: script
      on: host
      count: ${{ inputs.workers }}
      with: { start: { inline: "true" } }
      ready: { command: "true" }
  policies:
    keep_up: { heal: [apps] }
    grow: { scale: workers, min: 1, max: 4, metric: memry, of: host, above: 70 }
target: local
mend: { "[apps]": "[app]", memry: memory }
