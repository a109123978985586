blueprint.yaml: |
  mortise: 1
  resources:
    box: { type: instance, with: { image: debian-12 } }
    app: { type: script, on: box, with: { create: install.sh } }
install.sh: |
  #!/bin/bash
  if [ -e /etc/app ]; then
    echo there
  echo installed
target: local
mend: { "  echo there\n": "  echo there\nfi\n" }
