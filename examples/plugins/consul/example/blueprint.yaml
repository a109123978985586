mortise: 1
inputs:
  settings:
    type: map
    default: { currency: EUR, greeting: Grüß Gott }
resources:
  setting:
    type: consul.key
    for_each: ${{ inputs.settings }}
    with:
      path: shop/${{ each.key }}
      value: ${{ each.value }}
