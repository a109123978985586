mortise: 1
outputs:
  a: [
    ${{ b["id"] }},
  ]
