mortise: 2
future: true
