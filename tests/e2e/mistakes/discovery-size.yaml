blueprint.yaml: |
  mortise: 1
  resources:
    token: { type: etcd-discovery, with: { size: 5 } }
    setup:
      type: cloud-config
      with:
        parts: [{ cloud_config: { coreos: { etcd2: { discovery: "${{ token.url }}" } } } }]
    member:
      type: instance
      count: 3
      with: { image: debian-12, user_data: "${{ setup.user_data }}" }
mend: { "size: 5": "size: 3" }
