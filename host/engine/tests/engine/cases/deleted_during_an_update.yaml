# What is deleted while its update is cut off is made again, even by the blueprint that it had.
--- up
resources:
  wall: { type: firewall, with: { label: wall, network: 0, port: 1 } }
--- up, crashing 2
resources:
  wall: { type: firewall, with: { label: wall, network: 0, port: 2 } }
--- delete by hand firewall-0
--- up
resources:
  wall: { type: firewall, with: { label: wall, network: 0, port: 1 } }
