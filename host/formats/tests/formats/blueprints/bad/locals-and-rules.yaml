mortise: 1
inputs:
  a: { type: string, known_as: b, split: { on: "," } }
  b: { type: list, split: {}, constraints: { min: 1 } }
  c: { type: string, constraints: [{ min: 1 }, { descripton: x }], schema: [] }
locals:
  first: ${{ locals.second }}
  second: ${{ locals.frist }}
  third: ${{ locals[inputs.a] }}
rules:
  - message: no test
  - require: inputs.a
resources:
  locals: { type: value }
  one: { type: value, known_as: same, timeout: "${{ inputs.a }}s" }
  two: { type: value, known_as: same, with: { value: "${{ fail(inputs.a) }}" } }
