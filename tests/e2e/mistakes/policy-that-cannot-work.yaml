blueprint.yaml: |
  mortise: 1
  inputs:
    workers: { type: integer, default: 9 }
  resources:
    host: { type: instance, with: { image: debian-12, size: small }, ready: { command: "true" } }
  policies:
    grow: { scale: workers, min: 1, max: 4, metric: cpu, of: host, above: 20, below: 70 }
    audit: { drift: report, treshold: 2 }
    keep_up: { heal: [host], every: soon }
target: local
mend:
  "default: 9": "default: 2"
  "above: 20, below: 70": "above: 70, below: 20"
  treshold: threshold
  soon: 5s
