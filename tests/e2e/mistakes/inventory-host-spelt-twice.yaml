blueprint.yaml: "mortise: 1\n"
hosts: |
  [web]
  web1.test
  front ansible_host=192.0.2.7
  [db]
  WEB1.test
  back ansible_host=192.0.2.7
  # mortise: allow(same-host)
  spare ansible_host=192.0.2.7
arguments: [--inventory, hosts]
mend: { WEB1: web1, "back ansible_host=192.0.2.7": front }
