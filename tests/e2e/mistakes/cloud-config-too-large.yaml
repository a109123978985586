blueprint.yaml: |
  mortise: 1
  resources:
    other: { type: value, with: { value: 1 } }
    node:
      type: instance
      with:
        image: debian-12
        user_data: |
          #cloud-config
          final_message: ${{ other.value }} ${{ range(2000).map(it, "filler...").join() }}
mend: { "2000": "1000" }
