# A rename destroys nothing, and nor does adding `count`.
--- up
resources:
  old: { type: instance, with: { image: a } }
  app: { type: script, on: old, with: { create: script } }
--- up
resources:
  new: { type: instance, was: old, count: 1, with: { image: a } }
  app: { type: script, on: "new[0]", with: { create: script } }
--- rollback
