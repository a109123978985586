# PostgreSQL, set up by a Puppet module that the machine fetches from a git tag.
#
#   mortise up examples/puppet/blueprint.yaml --name db --target aws -i repository=URL
mortise: 1

inputs:
  repository: { type: string, description: Where the folder `database` was pushed }
  tag: { type: string, default: v1.0.0 }
  password: { type: string, secret: true, default: only-for-the-demo }

resources:
  app_firewall:
    type: firewall
    with:
      # Mortise may log in from anywhere. Once you know from where, name that network here.
      ingress: [{ port: 22 }] # mortise: allow(open-to-world)

  db_firewall:
    type: firewall
    with:
      ingress:
        - { port: 22 } # mortise: allow(open-to-world)
        - { port: 5432, firewall: "${{ app_firewall.id }}" }

  app_host:
    type: instance
    with: { image: debian-12, size: small, firewalls: ["${{ app_firewall.id }}"] }

  db_host:
    type: instance
    with: { image: debian-12, size: small, firewalls: ["${{ db_firewall.id }}"] }

  db:
    type: puppet
    on: db_host
    with:
      modules:
        - { git: "${{ inputs.repository }}", tag: "${{ inputs.tag }}", name: database }
      classes:
        database: { owner: shop }
      facts:
        private_ip: ${{ db_host.private_ip }}
        clients: ["${{ app_host.private_ip }}"]
      hiera:
        database::password: ${{ inputs.password }}
    ready: { tcp: 5432 }

outputs:
  app_host: ${{ app_host.public_ip }}
  database: postgresql://shop@${{ db_host.private_ip }}/shop
