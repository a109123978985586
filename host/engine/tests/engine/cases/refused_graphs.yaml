# A count that is unknown until apply, a cycle with no late property, and too many resources.
--- up
resources:
  wall: { type: firewall }
  host: { type: instance, count: "${{ size(wall.id) }}" }
--- up
resources:
  a: { type: firewall, with: { network: "${{ b.id }}" } }
  b: { type: firewall, with: { network: "${{ a.id }}" } }
--- up
resources:
  host: { type: instance, count: 100001 }
