# The wine catalogue with its database on one cloud and its web server on another.
#
#   mortise up examples/cellar/two-clouds.yaml --name cellar --target aws
#
# The two talk over the internet without TLS, so keep to data that is not private.
mortise: 1

inputs:
  db_target: { type: string, default: openstack }
  db_password: { type: string, secret: true, default: only-for-the-demo }

resources:
  web_firewall:
    type: firewall
    with:
      # Mortise may log in from anywhere. Once you know from where, name that network here.
      ingress: [{ port: 22 }, { port: 8080 }] # mortise: allow(open-to-world)

  web_host:
    type: instance
    with:
      image: debian-12
      firewalls: ["${{ web_firewall.id }}"]

  web_ip:
    type: address
    with:
      instance: ${{ web_host.id }}

  # One cloud knows nothing of another's firewalls, so the rule names an address.
  db_firewall:
    type: firewall
    target: ${{ inputs.db_target }}
    with:
      ingress:
        - { port: 22 } # mortise: allow(open-to-world)
        - { port: 5432, cidr: "${{ web_ip.address }}/32" }

  db_host:
    type: instance
    target: ${{ inputs.db_target }}
    with:
      image: debian-12
      firewalls: ["${{ db_firewall.id }}"]

  db:
    type: script
    on: db_host
    with:
      create: db/install.sh
      configure: db/configure.sh
      start: db/start.sh
      stop: db/stop.sh
      files: [lib/daemon.sh, lib/packages.sh, db/postgres.sh, db/wines.sql]
      env:
        DB_PASSWORD: ${{ inputs.db_password }}
    ready: { tcp: 5432 }

  web:
    type: script
    on: web_host
    after: [db]
    with:
      create: web/install.sh
      start: web/start.sh
      stop: web/stop.sh
      files: [lib/daemon.sh, lib/packages.sh, web/app.py, web/page.html]
      env:
        DB_HOST: ${{ db_host.public_ip }}
        DB_PASSWORD: ${{ inputs.db_password }}
        MEMBER: 0
    ready: { http: "http://:8080/health" }

outputs:
  url: http://${{ web_ip.address }}:8080
