mortise: 1
description: A cache tier and its clients, installed in phases on machines that exist already.

resources:
  prepared:
    type: script
    on: inventory.all
    phase: prepare
    tolerate: 1
    with:
      create: prepare.sh

  memcached:
    type: package
    on: inventory.caches
    after: [prepared]
    phase: install
    tolerate: 1
    with:
      names: [memcached]

  # Each waits only for the package on its own machine.
  settings:
    type: file
    on: memcached
    phase: configure
    with:
      path: /etc/memcached.conf
      template: memcached.conf.j2
      vars:
        address: ${{ each.value.address }}
        megabytes: ${{ each.value.vars.cache_megabytes }}

  cache:
    type: service
    on: settings
    phase: start
    batch: 2
    tolerate: 1
    with:
      name: memcached
      restart_on: ${{ settings[each.key].stamp }}
    ready: { tcp: 11211 }

  client:
    type: file
    on: inventory.web
    after: [cache]
    phase: connect
    with:
      path: /etc/shop/caches
      content: |
        ${{ values(inventory.caches).map(it, it.address + ":11211").join("\n") }}

outputs:
  caches: ${{ keys(inventory.caches) }}
