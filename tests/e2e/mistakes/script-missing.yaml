blueprint.yaml: |
  mortise: 1
  resources:
    box: { type: instance, with: { image: debian-12 } }
    app: { type: script, on: box, with: { create: instal.sh } }
install.sh: echo installed
target: local
mend: { instal.sh: install.sh }
