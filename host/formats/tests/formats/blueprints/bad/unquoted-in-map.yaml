mortise: 1
resources:
  a: { type: value, with: { value: ${{ b.id }} } }
