mortise: 1
plugins: { dns: "^1.2" }
resources:
  front: { blueprint: tier, count: 2, with: { size: small } }
  leaf: { blueprint: ./leaf.yaml, after: front }
