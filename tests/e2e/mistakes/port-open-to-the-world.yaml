blueprint.yaml: |
  mortise: 1
  resources:
    rules:
      type: firewall
      with:
        ingress:
          - { port: 22 } # mortise: allow(open-to-world)
          - { port: 443 }
          - { port: 5432 }
mend: { "port: 5432": "port: 5432, cidr: 10.0.0.0/16" }
