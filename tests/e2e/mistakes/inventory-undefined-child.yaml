blueprint.yaml: "mortise: 1\n"
hosts: |
  [web]
  web1.test
  [site:children]
  wbe
arguments: [--inventory, hosts]
mend: { wbe: web }
