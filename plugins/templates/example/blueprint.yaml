mortise: 1
inputs:
  greeting: { type: string, default: Hello }
resources:
  machine:
    type: instance
    with: { image: debian-12, size: small }
  motd:
    type: my-plugin.file
    on: machine
    with:
      path: motd.txt
      content: ${{ inputs.greeting }}, world
outputs:
  location: ${{ motd.location }}
