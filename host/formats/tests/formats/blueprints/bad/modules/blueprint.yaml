mortise: 1
resources:
  first: { blueprint: inner.yaml, timeout: 5m, retry: 1, ready: { tcp: 80 } }
  second: { blueprint: inner.yaml }
  misspelt: { blueprint: Inner.yaml }
  outside: { blueprint: ../elsewhere.yaml }
  computed: { blueprint: "${{ inputs.file }}" }
