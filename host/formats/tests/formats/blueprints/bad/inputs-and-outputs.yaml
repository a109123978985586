mortise: 1
inputs:
  db-name: { type: str }
  size: small
  port: { type: integer, min: 10, max: 1, pattern: "[0-9]+", allowed: [80, http] }
  name: { type: string, min: 1, pattern: "(", max_length: many, allowed: [] }
  untyped: { max: 3, defualt: 1, secret: yes }
  derived: { default: ["${{ inputs.name }}"] }
outputs:
  empty:
  my url: 1
  leaky: { vaule: 1, secret: true }
  mixed: { value: 1, unit: ms }
