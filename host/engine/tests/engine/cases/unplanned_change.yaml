# The plugin does not say that `label` alters an output, so the plan misses the replacement.
--- up
resources:
  wall: { type: firewall, with: { label: a } }
  host: { type: instance, with: { image: "${{ wall.label }}" } }
--- up
resources:
  wall: { type: firewall, with: { label: b } }
  host: { type: instance, with: { image: "${{ wall.label }}" } }
