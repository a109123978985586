blueprint.yaml: |
  mortise: 1
  resources:
    box:
      type: instance
      with:
        image: debian-12
        size{U+200B}: small
mend: --fix
