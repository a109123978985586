# A retained resource outlives its deployment.
--- up
resources:
  ip: { type: address, retain: true, with: { label: kept } }
  wall: { type: firewall, after: ip, with: { port: 22 } }
--- down
