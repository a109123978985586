mortise: 1
description: |
  Uses every key, and may mention ${{ anything }}.
plugins:
  dns: "^1.2"
  vault: { version: 1.10, source: registry.example/vault }
inputs:
  size: { type: string, default: small, allowed: [small, 1.10, 2], description: How big }
  account:
    type: string
    default: 012345670123
    pattern: ^[0-9]+$
    min_length: 12
    max_length: 12
    constraint_description: twelve digits
  replicas: { type: integer, default: 2, min: 1, max: 9 }
  share: { type: number, default: 0.50, max: 1.50 }
  zones: { type: list, allowed: [a, b], min_length: 1, default: [a] }
  tags: { type: map, max_length: 3, default: { note: "$${{ text }}" } }
  password: { type: string, secret: true }
  backups: { type: boolean, default: false }
  anything:
resources:
  host: &host
    type: instance
    count: ${{ inputs.replicas }}
    target: ${{ inputs.size }}
    with: { mode: 0644, on: yes, size: "${{ inputs.size }}" }
    rolling: { batch: 2 }
    protect: true
    retain: true
  spare:
    <<: *host
    count: 0
    target: aws
    was: [old, "older[0]"]
  web:
    type: script
    for_each: [a, b]
    on: host[0]
    after: ["spare", "${{ host[size(host) - 1] }}"]
    when: >
      ${{ inputs.backups &&
          inputs.replicas > 1 }}
    with:
      start: |
        echo ${HOME} $${{ kept }}
          serve ${{ each.key }} ${{ deployment.name }}
    ready: { http: "http://:8080/health", timeout: 1m30s }
    timeout: 1h
    retry: 3
    phase: install
  db: { type: script, after: web, was: database, ready: { tcp: 5432 } }
  check: { type: script, when: false, ready: { command: true } }
outputs:
  url: http://${{ host[0].address }}:8080
  login: { value: "${{ inputs.password }}", secret: true, description: For the console }
  plain-map: { host: a, description: b }
