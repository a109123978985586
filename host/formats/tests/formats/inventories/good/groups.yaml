all:
  vars: &defaults
    ansible_user: deploy
    settings: { a: 1 }
  hosts:
    lonely:
    web01:
  children:
    web:
      hosts:
        web[01:02]:2222:
          <<: *defaults
          ansible_user: www
      vars:
        settings: { b: 2 }
    data:
      children:
        db:
          hosts: db1
        empty:
db:
  hosts:
    "[2001:db8::1]:2200": {}
  vars:
outer:
  children: data
