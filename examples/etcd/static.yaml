# An etcd cluster whose members are each told the addresses of all.
#
#   mortise up examples/etcd/static.yaml --name etcd --target aws
mortise: 1

inputs:
  members: { type: integer, default: 3, min: 1 }

resources:
  firewall:
    type: firewall
    with:
      ingress:
        # Mortise may log in from anywhere. Once you know from where, name that network here.
        - { port: 22 } # mortise: allow(open-to-world)
        - { port: 2379-2380, firewall: "${{ firewall.id }}" }

  host:
    type: instance
    count: ${{ inputs.members }}
    with:
      image: debian-12
      firewalls:
        - ${{ firewall.id }}

  packages:
    type: package
    on: host
    with:
      names: [etcd-server, etcd-client]

  # Each of these needs every machine, and no machine needs any of these. So there is no cycle.
  config:
    type: file
    on: packages
    with:
      path: /etc/default/etcd
      sudo: true
      template: etcd.env.j2
      vars:
        cluster: ${{ deployment.name }}
        name: member${{ index }}
        address: ${{ host[index].private_ip }}
        peers: ${{ range(size(host)).map(i, "member" + string(i) + "=http://" + host[i].private_ip + ":2380") }}

  # No member is healthy without a majority, so none may wait for another to be ready.
  etcd:
    type: service
    on: config
    with:
      name: etcd
      restart_on: ${{ config[index].stamp }}
    ready: { command: etcdctl endpoint health }

outputs:
  endpoints: ${{ host.map(h, "http://" + h.private_ip + ":2379").join(",") }}
