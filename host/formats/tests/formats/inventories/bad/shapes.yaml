web:
  hosts:
    - web1
  vars: 3
  children:
    db: [db1]
    web:
cache:
  hosts:
    cache[2:1]:
    twice:
    twice: { port: 2 }
