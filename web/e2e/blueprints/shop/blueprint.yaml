mortise: 1

inputs:
  greeting: { type: string, description: What the sign says }
  tills: { type: integer, default: 1, min: 1, max: 5 }
  stock: { type: string, allowed: [full, empty], default: full }
  password: { type: string, secret: true, default: open-sesame }
  gate: { type: string, default: /, description: The app does not start until this path exists }

resources:
  host:
    type: instance
    with: { image: debian-12, size: small }
  app:
    type: script
    on: host
    with:
      create: install.sh
      start: start.sh
      env:
        GREETING: ${{ inputs.greeting }}
        STOCK: ${{ inputs.stock }}
        GATE: ${{ inputs.gate }}
  till:
    type: value
    count: ${{ inputs.tills }}
    after: [app]
    with:
      value: ${{ index }}

outputs:
  sign: ${{ inputs.greeting }}
  password: { value: "${{ inputs.password }}", secret: true }
