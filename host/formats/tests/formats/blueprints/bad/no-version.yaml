# No version.
resources:
  a: { tpye: value }
