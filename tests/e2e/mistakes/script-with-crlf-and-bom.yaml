blueprint.yaml: |
  mortise: 1
  resources:
    box: { type: host, with: { address: localhost, connection: local } }
    app: { type: script, on: box, with: { create: install.sh } }
install.sh: "\uFEFF#!/bin/sh\r\necho installed\r\n"
target: local
mend: --fix
