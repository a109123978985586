# A database that sets itself up at first boot and says when it is done. The web server waits.
#
#   mortise up examples/signal/blueprint.yaml --name signal --target aws
#   mortise up examples/signal/blueprint.yaml --name signal --target aws -i signal_with=cfn-signal
mortise: 1

inputs:
  signal_with: { type: string, default: curl, allowed: [curl, cfn-signal] }
  db_password: { type: string, secret: true, default: only-for-the-demo }

resources:
  web_firewall:
    type: firewall
    with:
      # Mortise may log in from anywhere. Once you know from where, name that network here.
      ingress: [{ port: 22 }, { port: 8080 }] # mortise: allow(open-to-world)

  # Nothing logs in to the database's machine, so it has no SSH port.
  db_firewall:
    type: firewall
    with:
      ingress: [{ port: 5432, firewall: "${{ web_firewall.id }}" }]

  db_signal:
    type: signal-handle

  db_setup:
    type: cloud-config
    with:
      parts:
        - script: db/setup.sh
          env:
            DB_PASSWORD: ${{ inputs.db_password }}
            SIGNAL_WITH: ${{ inputs.signal_with }}
            SIGNAL_URL: ${{ db_signal.url }}

  db_host:
    type: instance
    with:
      image: debian-12
      user_data: ${{ db_setup.user_data }}
      firewalls: ["${{ db_firewall.id }}"]

  # With `from`, the success of an earlier machine cannot stand for its replacement.
  db_ready:
    type: wait
    timeout: 10m
    with:
      handle: ${{ db_signal.url }}
      from: ["${{ db_host.id }}"]

  web_host:
    type: instance
    with:
      image: debian-12
      firewalls: ["${{ web_firewall.id }}"]

  web:
    type: script
    on: web_host
    with:
      create: web/install.sh
      start: web/start.sh
      stop: web/stop.sh
      files: [web/rows.py]
      env:
        PGHOST: ${{ db_host.private_ip }}
        PGDATABASE: ${{ db_ready.data[db_host.id] }}
        PGUSER: shop
        PGPASSWORD: ${{ inputs.db_password }}
    ready: { http: "http://:8080/" }

outputs:
  url: http://${{ web_host.public_ip }}:8080
