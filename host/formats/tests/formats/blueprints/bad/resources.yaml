mortise: 1
resource:
resources:
  web-host: { type: instance }
  index: { type: value }
  package: { type: value }
  untyped:
  misspelt: { tpye: value, depends_on: [a], image: debian-12 }
  both: { type: value, blueprint: a.yaml }
  short: value
  cramped: { type:value }
  twice: { type: value }
  twice: { type: script }
  keys:
    type: [value]
    with: [a]
    on: web-host
    after: [1, "a, b", "x ${{ a }}"]
    count: -1
    for_each: inputs.zones
    when: yes
    timeout: 90
    retry: often
    protect: "true"
    was: { a: b }
    rolling: { batch: 0 }
    phase: ""
    target:
  probes:
    type: script
    rolling: 2
    when: ${{ a }} && ${{ b }}
    ready: { tcp: 70000, http: /health, timeout: 0s }
  no_probe: { type: script, ready: { timeout: 5m } }
  no_scheme: { type: script, ready: { http: ":8080" } }
