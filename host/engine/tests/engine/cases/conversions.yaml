# Text that plainly means a number is one, and other text is refused.
--- up
resources:
  wall: { type: firewall, with: { port: "8080" } }
--- up
resources:
  wall: { type: firewall, with: { port: 8080 } }
--- up
resources:
  wall: { type: firewall, with: { port: eighty } }
