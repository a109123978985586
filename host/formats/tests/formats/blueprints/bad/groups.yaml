mortise: 1
resources:
  one: { type: instance, login: { pasword: x } }
  many: { type: instance, count: 2, batch: 1, rolling: { batch: 1 } }
  single: { type: script, on: one, batch: 2, tolerate: 1 }
  share: { type: script, on: many, tolerate: 120%, serial: 1 }
  twice: { type: script, on: inventory.web, count: 2 }
  chosen: { type: script, on: "inventory[inputs.group]" }
  hosts: { type: value }
  check: { type: script, on: one, ready: { command: "true", hopeless: "(dead" } }
