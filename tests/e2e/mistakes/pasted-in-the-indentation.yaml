blueprint.yaml: |
  mortise: 1
  resources:
    one:
      type: value
   {U+00A0}{U+00A0}{U+00A0}with: { value: 1 }
mend: --fix
