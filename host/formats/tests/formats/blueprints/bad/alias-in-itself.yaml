mortise: 1
outputs: &all
  a: *all
