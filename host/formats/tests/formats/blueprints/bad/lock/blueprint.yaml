mortise: 1
plugins:
  dns: "^1.2"
  mail: latest
  vault: { verison: "1" }
