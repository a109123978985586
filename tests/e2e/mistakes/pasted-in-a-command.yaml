blueprint.yaml: |
  mortise: 1
  resources:
    box: { type: instance, with: { image: debian-12 } }
    app:
      type: script
      on: box
      with:
        create:
          inline: |
            mkdir {U+2013}p {U+201C}${{ box.id }}{U+201D}
            echo "it{U+2019}s made" # That{U+2019}s prose.
      ready: { command: "test{U+00A0}-d ." }
target: local
mend: --fix
