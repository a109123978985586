blueprint.yaml: |
  mortise: 1
  resources:
    box: { type: instance, with: { image: debian-12 } }
    app:
      type: script
      on: box
      with:
        create: Scripts/Install.sh
        start: scripts\start.sh
scripts/install.sh: echo installed
scripts/start.sh: "echo started\r\n"
target: local
mend: --fix
