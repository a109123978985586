blueprint.yaml: |
  mortise: 1
  resources:
    handle: { type: signal-handle }
    setup:
      type: cloud-config
      with:
        parts: [{ script: { inline: "#!/bin/sh\n${{ handle.curl }}" } }]
    node: { type: instance, with: { image: debian-12 } }
    booted: { type: wait, after: node, with: { handle: "${{ handle.url }}" } }
mend: { "image: debian-12": 'image: debian-12, user_data: "${{ setup.user_data }}"' }
