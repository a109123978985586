mortise: 1
inputs:
  wait_for:
    known_as: wait-for
    type: integer
    default: 90
    constraints:
      - { min: 10, description: at least ten seconds }
      - schema: { multipleOf: 10 }
        description: in steps of ten
  zones:
    type: list
    split: { on: ",", trim: true }
    allowed: [a, b]
    schema: { items: { type: string } }
  loud: { type: boolean, default: false, spellings: { true: [Yes, y], false: [No] } }
locals:
  sizes: { a: small, b: large }
  size: ${{ locals.sizes[inputs.zones[0]] }}
  doubled: ${{ inputs.zones.map(zone, zone + zone) }}
rules:
  - require: ${{ size(inputs.zones) > 0 }}
    message: there is no zone
    help: give one
resources:
  main_host:
    known_as: main host
    type: instance
    timeout: ${{ inputs.wait_for }}
    with:
      size: "${{ has(locals.size) ? locals.size : fail('no size', 'pick a zone') }}"
      pairs: ${{ inputs.zones.map(zone, [zone] + locals.doubled) }}
      token: ${{ secret('open sesame') }}
  my_index:
    known_as: index
    type: script
    on: main_host
outputs:
  address:
    known_as: address.private
    value: ${{ main_host.private_ip }}/${{ my_index.id }}
