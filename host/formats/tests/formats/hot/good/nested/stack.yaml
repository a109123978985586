heat_template_version: 2016-10-14
resources:
  tier:
    type: Shop::Tier
    metadata: {owner: shop}
    properties: {name: front, size: null}
  renamed:
    type: Old::Value
    properties: {value: {get_resource: tier}}
  switched_off:
    type: OS::Nova::Server
    properties: {flavor: m1.small}
outputs:
  note: {value: {get_attr: [tier, note]}}
