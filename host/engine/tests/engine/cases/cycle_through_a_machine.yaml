# A firewall that names the instance behind it goes up, follows a replacement and comes down.
--- up
resources:
  wall: { type: firewall, with: { allow: ["${{ host.id }}"] } }
  host: { type: instance, with: { image: a, firewalls: ["${{ wall.id }}"] } }
--- up
resources:
  wall: { type: firewall, with: { allow: ["${{ host.id }}"] } }
  host: { type: instance, with: { image: b, firewalls: ["${{ wall.id }}"] } }
--- down
