# A protected resource may change in place, and is neither replaced nor deleted.
--- up
resources:
  db: { type: instance, protect: true, with: { image: a, size: small } }
--- up
resources:
  db: { type: instance, protect: true, with: { image: b, size: small } }
--- up
resources:
  db: { type: instance, protect: true, with: { image: a, size: large } }
--- down
--- up
resources:
  db: { type: instance, with: { image: a, size: large } }
--- down
