# A wine catalogue: web servers in front of PostgreSQL.
#
#   mortise up examples/cellar/blueprint.yaml --name cellar
#   mortise up examples/cellar/blueprint.yaml --name cellar --target aws -i web_count=3
mortise: 1

inputs:
  size: { type: string, default: small }
  image: { type: string, default: debian-12 }
  web_count: { type: integer, default: 1, min: 1 }
  db_password: { type: string, secret: true, default: only-for-the-demo }

resources:
  web_firewall:
    type: firewall
    with:
      # Mortise may log in from anywhere. Once you know from where, name that network here.
      ingress: [{ port: 22 }, { port: 8080 }] # mortise: allow(open-to-world)

  db_firewall:
    type: firewall
    with:
      ingress:
        - { port: 22 } # mortise: allow(open-to-world)
        - { port: 5432, firewall: "${{ web_firewall.id }}" }

  db_host:
    type: instance
    with:
      image: ${{ inputs.image }}
      size: ${{ inputs.size }}
      firewalls:
        - ${{ db_firewall.id }}

  web_host:
    type: instance
    count: ${{ inputs.web_count }}
    with:
      image: ${{ inputs.image }}
      size: ${{ inputs.size }}
      firewalls:
        - ${{ web_firewall.id }}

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
    count: ${{ inputs.web_count }}
    on: web_host[index]
    after: [db]
    rolling: { batch: 1 }
    with:
      create: web/install.sh
      start: web/start.sh
      stop: web/stop.sh
      files: [lib/daemon.sh, lib/packages.sh, web/app.py, web/page.html]
      env:
        DB_HOST: ${{ db_host.private_ip }}
        DB_PASSWORD: ${{ inputs.db_password }}
        MEMBER: ${{ index }}
    ready: { http: "http://:8080/health" }

  # Waiting for `web` keeps the address on the old machine until its replacement serves the page.
  web_ip:
    type: address
    after: [web]
    with:
      instance: ${{ web_host[0].id }}

# Under `mortise serve`, what fails its `ready` check twice in a row is brought back.
policies:
  keep_up: { heal: [db, web], every: 2s, threshold: 2 }

outputs:
  url: http://${{ web_ip.address }}:8080
