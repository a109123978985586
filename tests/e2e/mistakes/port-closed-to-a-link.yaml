blueprint.yaml: |
  mortise: 1
  locals:
    ssh: { port: 22, cidr: 192.0.2.0/24 }
  resources:
    web_firewall: { type: firewall, with: { ingress: ["${{ locals.ssh }}"] } }
    db_firewall:
      type: firewall
      with:
        ingress:
          - ${{ locals.ssh }}
          - { port: 5432, firewall: "${{ db_firewall.id }}" }
    web_host: { type: instance, with: { image: debian-12, firewalls: ["${{ web_firewall.id }}"] } }
    db_host: { type: instance, with: { image: debian-12, firewalls: ["${{ db_firewall.id }}"] } }
    db:
      type: script
      on: db_host
      ready: { tcp: 5432 }
    web:
      type: script
      on: web_host
      after: db
      with: { env: { DB_HOST: "${{ db_host.private_ip }}" } }
mend: { 'firewall: "${{ db_firewall': 'firewall: "${{ web_firewall' }
