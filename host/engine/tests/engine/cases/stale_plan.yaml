# A saved plan applies once, and not after the cloud has changed under it.
--- save
resources:
  wall: { type: firewall, with: { port: 22 } }
--- apply
--- apply
--- save
resources:
  wall: { type: firewall, with: { port: 80 } }
--- delete by hand firewall-0
--- apply
