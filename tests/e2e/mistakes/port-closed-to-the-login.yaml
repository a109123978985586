blueprint.yaml: |
  mortise: 1
  resources:
    rules: { type: firewall, with: { ingress: [{ port: 80 }] } }
    box: { type: instance, with: { image: debian-12, firewalls: ["${{ rules.id }}"] } }
    app:
      type: script
      on: box
      with: { create: { inline: id } }
mend: { "{ port: 80 }": "{ port: 22, cidr: 192.0.2.0/24 }" }
