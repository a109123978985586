"""Small blueprints that need no machine and no cloud."""

GREETING = """\
mortise: 1
inputs:
  who: { type: string, default: world }
  password: { type: string, secret: true, default: default-password }
resources:
  greeting: { type: value, with: { value: "hello ${{ inputs.who }}" } }
outputs:
  greeting: ${{ greeting.value }}
  password: ${{ inputs.password }}
"""

MISTAKEN = """\
mortise: 1
resources:
  greeting: { type: valeu, with: { value: hello } }
"""
