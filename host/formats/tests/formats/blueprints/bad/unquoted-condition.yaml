mortise: 1
outputs:
  a: ${{ b ? 1 : 2 }}
