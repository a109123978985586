# A machine, and a script on it. With no `--target` the machine is a folder on this one.
# `mortise plugin docs script` describes a type, and `mortise check` finds mistakes.
mortise: 1

inputs:
  name: { type: string, default: world }

resources:
  firewall:
    type: firewall
    with:
      # Mortise may log in from anywhere. Once you know from where, name that network here.
      ingress: [{ port: 22 }] # mortise: allow(open-to-world)

  machine:
    type: instance
    with:
      image: debian-12
      size: small
      firewalls:
        - ${{ firewall.id }}

  greeter:
    type: script
    on: machine
    with:
      env:
        NAME: ${{ inputs.name }}
      start:
        inline: |
          echo "Hello, $NAME" > greeting.txt
          echo "file=$PWD/greeting.txt" >> "$MORTISE_OUTPUTS"
      stop: { inline: rm -f greeting.txt }
      actions:
        read: { inline: cat greeting.txt }
    ready: { command: test -s greeting.txt }

outputs:
  file: ${{ greeter.outputs.file }}
